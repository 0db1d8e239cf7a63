#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lutra {

/// What a value was in one cycle, and what it is in the next.
struct Change {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// The changes along a sequence of values.
std::vector<Change> changes_along(std::span<const std::int64_t> values);

/// Steps on which to measure a circuit's switching. Each is a change of all its inputs from one
/// cycle to the next, and stands alone, so a long run can be sampled anywhere.
class Stimulus {
 public:
  /// Planes are padded with zeros to a multiple of this many words.
  static constexpr int kBlockWords = 8;

  /// Independent random bits, each 1 half of the time.
  static Stimulus uniform(int inputs, int steps, std::uint64_t seed);

  /// Adds the next `bits` inputs, lowest first. Every port has the same number of steps.
  Stimulus& add_port(int bits, std::span<const Change> changes);

  int input_count() const { return static_cast<int>(before_.size()); }
  int steps() const { return steps_; }
  int words() const { return (steps_ + 64 * kBlockWords - 1) / (64 * kBlockWords) * kBlockWords; }
  /// One input's values, a bit for each step.
  const std::vector<std::uint64_t>& before(int input) const { return before_[input]; }
  const std::vector<std::uint64_t>& after(int input) const { return after_[input]; }
  /// The fraction of the steps in which an input changes.
  double toggle_rate(int input) const;

 private:
  int steps_ = 0;
  std::vector<std::vector<std::uint64_t>> before_;
  std::vector<std::vector<std::uint64_t>> after_;
};

}  // namespace lutra
