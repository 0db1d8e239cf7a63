#pragma once

#include <array>

#include "circuit/netlist.h"
#include "power/power_meter.h"
#include "power/stimulus.h"

namespace lutra {

/// Models in microseconds what a PowerMeter measures in tenths of a second: a unit-delay simulation
/// of the unmapped circuit, with each toggle priced from the library's cells. Safe to share among
/// threads.
class PowerEstimator {
 public:
  /// Takes the meter's library, clock and load, and synthesises nothing.
  explicit PowerEstimator(const PowerMeter& meter);

  /// Time grows with the stimulus: 1,024 steps are plenty.
  double power_uw(const Netlist& netlist, const Stimulus& stimulus) const;
  /// On uniform operands, over the estimate for the meter's baseline. At most 32 inputs.
  double power_ratio(const Netlist& netlist) const;

 private:
  struct GateCost {
    double toggle_uw = 0;  ///< If it toggled once in every cycle.
    double leakage_uw = 0;
  };

  std::array<GateCost, 3> costs_;  ///< By GateKind.
  double output_toggle_uw_ = 0;
  std::vector<Stimulus> uniform_;  ///< By number of inputs.
  double baseline_uw_ = 0;
};

}  // namespace lutra
