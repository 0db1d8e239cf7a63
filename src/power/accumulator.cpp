#include "power/accumulator.h"

#include <algorithm>
#include <bit>
#include <random>

#include "circuit/adder_tree.h"

namespace lutra {

void Range::include(std::int64_t value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

void Range::include(const Range& other) {
  include(other.low);
  include(other.high);
}

int Range::bits() const {
  return is_signed() ? signed_bits() : std::max(1, signed_bits() - 1);
}

int Range::signed_bits() const {
  return 1 + std::bit_width(static_cast<std::uint64_t>(std::max(high, ~low)));
}

Netlist Accumulator::netlist() const {
  const int word_bits = static_cast<int>(weights.size());
  const int bits = range.bits();
  NetlistBuilder builder(word_bits + bits + 1);
  Columns columns(bits);
  const auto place = [&](Signal signal, std::int64_t weight) {
    for (int c = 0; c < bits; ++c) {
      if ((weight >> c) & 1) columns[c].push_back(signal);
    }
  };
  for (int c = 0; c < bits; ++c) {
    columns[c].push_back(
        builder.and_of(builder.input(word_bits + c), !builder.input(word_bits + bits)));
  }
  // -m * b = m * !b - m, and the constants add up to one.
  std::int64_t constant = 0;
  for (int bit = 0; bit < word_bits; ++bit) {
    place(builder.input(bit).inverted_if(weights[bit] < 0), std::abs(weights[bit]));
    constant += std::min<std::int64_t>(weights[bit], 0);
  }
  place(kOne, constant);
  return builder.finish(sum_columns(builder, std::move(columns), Tree::kDadda));
}

std::int64_t Accumulator::value_of(std::int64_t word) const {
  std::int64_t sum = 0;
  for (std::size_t bit = 0; bit < weights.size(); ++bit) sum += ((word >> bit) & 1) * weights[bit];
  return sum;
}

Accumulator number_accumulator(int bits, bool is_signed, const Range& term, int depth) {
  Accumulator accumulator{{}, term.times(depth)};
  for (int bit = 0; bit < bits; ++bit) accumulator.weights.push_back(std::int64_t{1} << bit);
  if (is_signed) accumulator.weights.back() *= -1;
  return accumulator;
}

Accumulator shared_term_accumulator(const HardwareCircuit& circuit, int depth) {
  Accumulator accumulator{{circuit.shared_term.begin(), circuit.shared_term.end()}};
  accumulator.weights.resize(circuit.multiplier.operands.activation_bits);
  for (const std::int64_t weight : accumulator.weights) {
    (weight < 0 ? accumulator.range.low : accumulator.range.high) += weight * depth;
  }
  return accumulator;
}

void add_sum_ports(Stimulus& stimulus, const Accumulator& accumulator,
                   const std::vector<Step>& steps, const std::vector<Change>& sums) {
  stimulus.add_port(accumulator.range.bits(), sums);
  stimulus.add_port(1, changes_of(steps, [](const Term& term) { return term.k == 0; }));
}

Stimulus activation_sum_stimulus(const Accumulator& accumulator, const HardwareLayer& layer,
                                 const LayerCodes& codes, const std::vector<Step>& steps) {
  const auto place = [&](const Term& term) { return term.row * layer.depth + term.k; };
  std::vector<std::int64_t> values(std::size_t{1} << accumulator.weights.size());
  for (int code = 0; code < std::ssize(values); ++code) values[code] = accumulator.value_of(code);
  std::vector<std::int64_t> sums(codes.activations.size());
  for (std::size_t at = 0; at < sums.size(); ++at) {
    if (at % layer.depth > 0) sums[at] = sums[at - 1] + values[codes.activations[at - 1]];
  }
  Stimulus stimulus;
  stimulus.add_port(
      static_cast<int>(accumulator.weights.size()),
      changes_of(steps, [&](const Term& term) { return codes.activations[place(term)]; }));
  add_sum_ports(stimulus, accumulator, steps,
                changes_of(steps, [&](const Term& term) { return sums[place(term)]; }));
  return stimulus;
}

Stimulus uniform_sum_stimulus(const Accumulator& accumulator, int depth) {
  constexpr int kSteps = 4096;
  const int rows = 2 + kSteps / depth;
  const HardwareLayer layer{
      .multiplications = std::int64_t{rows} * depth, .outputs = 1, .depth = depth};
  LayerCodes codes{.activations = std::vector<std::uint8_t>(layer.multiplications)};
  std::mt19937_64 random(1);
  for (std::uint8_t& code : codes.activations) code = random() >> (64 - accumulator.weights.size());
  return activation_sum_stimulus(
      accumulator, layer, codes,
      sample_steps(layer, rows, {Dataflow::kOutputStationary, 1, 1}, kSteps, 1));
}

}  // namespace lutra
