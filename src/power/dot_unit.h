#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "circuit/ports.h"
#include "power/accumulator.h"
#include "power/hardware.h"

// A dot-product unit has a lane for each column of the array: a weight register, a multiplier and a
// running sum. The lanes share an activation register, the sums of the activations and of the
// shared term, and a rescale stage that takes one lane at a time.

namespace lutra {

/// The buses of the rescale stage, all signed. One that can only be 0 is left out.
struct RescaleRanges {
  Range product_sum;
  Range shared_sum;
  Range activation_sum;
  Range zero_point;
  Range bias;
  Range accumulator;
  Range shift;
  int least_shift = 63;

  void include(const RescaleRanges& other);
  bool has_shared_sum() const { return shared_sum.low != shared_sum.high; }
  bool has_zero_point() const { return zero_point.low != zero_point.high; }
  /// Of accumulator * scale + bias.
  int scaled_bits() const;
  int result_bits() const;
  /// The stage's inputs, in order.
  std::vector<Port> ports() const;
};

/// A unit for one circuit, sized so that no operands can overflow it in any of its layers.
struct DotUnit {
  ProductTable table;
  int depth = 0;  ///< The longest dot product that it is sized for.
  int product_bits = 0;
  bool signed_product = false;
  Accumulator product_sum;
  std::optional<Accumulator> shared_sum;
  std::optional<Accumulator> activation_sum;  ///< Only if some zero point is not 0.
  RescaleRanges rescale;

  const Operands& operands() const { return table.operands; }
};

/// What one rescale stage needs to serve all of a design's units.
RescaleRanges rescale_ranges(const std::vector<DotUnit>& units);

/// One for each circuit.
std::vector<DotUnit> plan_dot_units(const Hardware& hardware);

/// What the rescale stage is given with one of a layer's outputs, by port.
std::map<std::string, std::int64_t> rescale_parameters(const HardwareLayer& layer, int output);

/// A unit's piece of work: one activation row against consecutive outputs, a lane for each.
struct Tile {
  const HardwareLayer& layer;
  int row = 0;
  int first_output = 0;

  int used_lanes(int lanes) const { return std::min(lanes, layer.outputs - first_output); }
  std::int64_t activation(int k) const { return layer.codes.activations[row * layer.depth + k]; }
  /// Lanes past the layer's last output get code 0.
  std::vector<std::int64_t> weights(int k, int lanes) const;
};

/// The width, in two's complement, that holds the accumulator of every layer for any operands.
int accumulator_bits(const Hardware& hardware);

}  // namespace lutra
