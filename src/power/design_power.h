#pragma once

#include <optional>
#include <vector>

#include "power/dataflow.h"
#include "power/hardware.h"
#include "power/power_meter.h"

namespace lutra {

/// Over the exact 8x8 Dadda multiplier, with the layer's part of the shared term's hardware
/// included.
struct PowerRatios {
  Figure power_ratio;            ///< On uniform operands.
  Figure workload_power_ratio;   ///< On the layer's operands, for the baseline too.
  double shared_term_ratio = 0;  ///< The part of `power_ratio` that is the shared term's.
};

struct CircuitPower {
  PowerReport multiplier;
  double shared_term_area_um2 = 0;  ///< Its logic and adder, which a row of the array has once.
};

/// Whatever rests on a multiplier that is only a table is unset.
struct DesignPower {
  std::optional<PowerRatios> total;  ///< Means over the layers, weighted by multiplications.
  std::vector<std::optional<PowerRatios>> layers;
  std::vector<std::optional<CircuitPower>> circuits;  ///< Also unset if no layer uses it.
  /// One of each distinct multiplier, the exact one too if a layer is left on it, each with a
  /// column's part of its shared term.
  std::optional<double> area_um2;
};

/// Synthesises each circuit once for each ordering; the meter's own by default. The meter's
/// baseline must have 8x8 operands.
DesignPower measure_design(const Hardware& hardware, const PowerMeter& meter,
                           const ArraySettings& array, std::optional<Orderings> orderings = {});

}  // namespace lutra
