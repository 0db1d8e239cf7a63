#pragma once

#include <cstdint>
#include <vector>

#include "power/static_timing.h"
#include "power/stimulus.h"

namespace lutra {

/// Means over a stimulus's steps.
struct Activity {
  double switching_energy = 0;  ///< Charging the nets.
  double internal_energy = 0;   ///< Inside the cells.
  double toggles = 0;           ///< Of the cells' outputs, glitches included.
  double settled_toggles = 0;   ///< Those left without glitches.

  double energy() const { return switching_energy + internal_energy; }
};

/// A mapped circuit with the delay and energy of every way in which each of its cells can switch.
class TimedCircuit {
 public:
  /// Simulated time is counted in these, per ps.
  static constexpr double kTicks = 100;

  /// What follows when a change of one pin leads a cell to one state.
  struct Reaction {
    std::uint32_t delay = 0;  ///< In ticks. 0 if the output rests.
    float energy = 0;         ///< Internal.
  };

  TimedCircuit() = default;
  TimedCircuit(MappedCircuit circuit, const CellLibrary& library, double output_load);

  const MappedCircuit& circuit() const { return circuit_; }
  double delay() const { return delay_; }
  const Reaction& reaction(int instance, int pin, int state) const {
    return reactions_[instance][state * kMaxCellInputs + pin];
  }

  /// Event simulation with inertial delays: a pulse shorter than a cell's delay does not pass it.
  Activity simulate(const Stimulus& stimulus) const;

 private:
  MappedCircuit circuit_;
  double delay_ = 0;
  std::vector<std::vector<Reaction>> reactions_;
  std::vector<double> edge_energy_;  ///< By net.
};

}  // namespace lutra
