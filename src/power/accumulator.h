#pragma once

#include <cstdint>
#include <vector>

#include "circuit/netlist.h"
#include "power/hardware.h"
#include "power/workload.h"

namespace lutra {

/// The values that a bus can carry. It always holds 0.
struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;

  void include(std::int64_t value);
  void include(const Range& other);
  Range times(std::int64_t count) const { return {low * count, high * count}; }
  bool is_signed() const { return low < 0; }
  /// In two's complement only if it can be negative.
  int bits() const;
  int signed_bits() const;
};

/// Adds a weighted sum of a word's bits to a running sum.
struct Accumulator {
  std::vector<std::int64_t> weights;  ///< For each bit of the word.
  Range range;                        ///< Of the running sum.

  /// Inputs: the word, the running sum, and a bit that clears that sum first. Outputs: the new sum.
  Netlist netlist() const;
  /// What a word adds.
  std::int64_t value_of(std::int64_t word) const;
};

/// For a sum of up to `depth` numbers of `bits` bits, each within `term`.
Accumulator number_accumulator(int bits, bool is_signed, const Range& term, int depth);

/// For a sum of up to `depth` values of a circuit's shared term. Its word is the activation.
Accumulator shared_term_accumulator(const HardwareCircuit& circuit, int depth);

/// The inputs of an accumulator whose word is the activation, as it runs along k.
Stimulus activation_sum_stimulus(const Accumulator& accumulator, const HardwareLayer& layer,
                                 const LayerCodes& codes, const std::vector<Step>& steps);

/// The same for uniform random activations.
Stimulus uniform_sum_stimulus(const Accumulator& accumulator, int depth);

/// The inputs of an accumulator's netlist after its word, given the sum before each term.
void add_sum_ports(Stimulus& stimulus, const Accumulator& accumulator,
                   const std::vector<Step>& steps, const std::vector<Change>& sums);

}  // namespace lutra
