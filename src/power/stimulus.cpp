#include "power/stimulus.h"

#include <bit>
#include <cassert>
#include <random>

namespace lutra {

std::vector<Change> changes_along(std::span<const std::int64_t> values) {
  std::vector<Change> changes;
  for (std::size_t i = 1; i < values.size(); ++i) changes.push_back({values[i - 1], values[i]});
  return changes;
}

Stimulus Stimulus::uniform(int inputs, int steps, std::uint64_t seed) {
  assert(inputs <= 64);
  std::mt19937_64 random(seed);
  std::vector<Change> changes(steps);
  for (Change& change : changes) {
    change = {static_cast<std::int64_t>(random()), static_cast<std::int64_t>(random())};
  }
  return Stimulus().add_port(inputs, changes);
}

Stimulus& Stimulus::add_port(int bits, std::span<const Change> changes) {
  assert(!changes.empty() && (before_.empty() || std::ssize(changes) == steps_));
  steps_ = static_cast<int>(changes.size());
  for (int bit = 0; bit < bits; ++bit) {
    auto& before = before_.emplace_back(words());
    auto& after = after_.emplace_back(words());
    for (int step = 0; step < steps_; ++step) {
      before[step / 64] |= static_cast<std::uint64_t>((changes[step].before >> bit) & 1)
                           << step % 64;
      after[step / 64] |= static_cast<std::uint64_t>((changes[step].after >> bit) & 1) << step % 64;
    }
  }
  return *this;
}

double Stimulus::toggle_rate(int input) const {
  double toggles = 0;
  for (int w = 0; w < words(); ++w) toggles += std::popcount(before_[input][w] ^ after_[input][w]);
  return toggles / steps_;
}

}  // namespace lutra
