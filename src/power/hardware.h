#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "circuit/multiplier.h"

// A design as its hardware sees it. For output n of a layer, with T the multiplier's table:
//     accumulator = sum over k of  T(w[n][k], x[k]) + f(x[k]) - zero_point[n] * value(x[k])
//     result      = (accumulator * scale[n] + bias[n]) >> shift

namespace lutra {

/// A multiplier of at most 8x8 bits, with its correction.
struct HardwareCircuit {
  Multiplier multiplier;
  /// f(x) adds this much for each bit of x that is set, lowest first. May be empty.
  std::vector<int> shared_term;
  std::string header;  ///< Verilog comment lines for the top of its file.

  bool has_shared_term() const;
  std::int64_t shared_value(int activation_code) const;
};

/// The operands of one group of a layer.
struct LayerCodes {
  std::vector<std::uint8_t> weights;      ///< [outputs][depth]
  std::vector<std::uint8_t> activations;  ///< [rows][depth]: a sample of consecutive rows.
};

struct HardwareLayer {
  std::string name;
  std::int64_t multiplications = 0;  ///< For one input, over all groups.
  std::optional<int> circuit;        ///< Unset: left on an exact 8x8 multiplier.
  int groups = 1;
  int outputs = 0;  ///< Of one group: 1 in a depthwise layer.
  int depth = 0;
  LayerCodes signed8;  ///< As an exact signed 8-bit unit sees them, in two's complement.

  // A layer left exact needs none of the rest.
  LayerCodes codes;      ///< As its circuit sees them.
  LayerCodes unsigned8;  ///< As the exact 8x8 baseline sees them: unsigned, with zero points.
  std::vector<std::int32_t> zero_points;  ///< [outputs]
  std::vector<std::int16_t> scales;       ///< [outputs]
  std::vector<std::int64_t> biases;       ///< [outputs]
  int shift = 0;
  std::vector<std::int64_t> expected_accumulators;  ///< [rows][outputs]; for the testbench.
  std::vector<std::int64_t> expected_results;       ///< [rows][outputs]

  int rows_of(const LayerCodes& operands) const {
    return static_cast<int>(operands.activations.size()) / depth;
  }
};

struct Hardware {
  std::vector<HardwareCircuit> circuits;
  std::vector<HardwareLayer> layers;

  std::vector<const HardwareLayer*> layers_of(int circuit) const;
  /// The longest dot product on a circuit; 0 if no layer uses it.
  int depth_of(int circuit) const;
  bool has_exact_layer() const;
  /// What tells a circuit's modules and files from the others': "_0", "_1", or nothing if it is
  /// alone.
  std::string suffix_of(int circuit) const;
  /// Throws std::invalid_argument, naming the layer, if its parts do not fit together.
  void check() const;
};

/// Each layer's fraction of all their multiplications.
template <typename Layer>
std::vector<double> multiplication_shares(const std::vector<Layer>& layers) {
  double total = 0;
  for (const Layer& layer : layers) total += layer.multiplications;
  std::vector<double> shares;
  shares.reserve(layers.size());
  for (const Layer& layer : layers) shares.push_back(layer.multiplications / total);
  return shares;
}

}  // namespace lutra
