#pragma once

#include <optional>

#include "power/dataflow.h"
#include "power/hardware.h"
#include "power/power_meter.h"

namespace lutra {

/// A registered dot-product unit on the layers' own operands. Energies are for one
/// multiply-accumulate, as means over the layers, weighted by multiplications.
struct UnitFigures {
  double lane_pj = 0;     ///< The weight's register, the multiplier, and the sum with its register.
  double shared_pj = 0;   ///< The activation's register and sums, over the outputs that share them.
  double rescale_pj = 0;  ///< The rescale stage and its registers, over the terms of one output.
  double area_um2 =
      0;  ///< A lane for each column of the array, with the shared parts, for each circuit.

  double pj_per_mac() const { return lane_pj + shared_pj + rescale_pj; }
};

struct UnitComparison {
  std::optional<UnitFigures> design;  ///< Unset if a multiplier is only a table.
  UnitFigures exact_signed8;          ///< With symmetric weights, so with no zero-point sum.
};

/// Logic is synthesised and simulated; registers are priced from the library's smallest flip-flop,
/// and taken to be clock-gated when idle. A layer left exact runs on the exact signed unit. Unset
/// if the library has no flip-flop.
std::optional<UnitComparison> measure_units(const Hardware& hardware, const PowerMeter& meter,
                                            const ArraySettings& array);

}  // namespace lutra
