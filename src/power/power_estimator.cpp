#include "power/power_estimator.h"

#include "power/unit_delay.h"

namespace lutra {
namespace {

constexpr int kEstimateSteps = 1024;
/// Real cells swallow short pulses, which a unit-delay simulation passes on.
constexpr double kGlitchShare = 0.6;
/// An AND whose only reader is an AND usually disappears into a larger cell, leaving only its pins.
constexpr double kMergedAndShare = 0.5;
/// For a library with no XOR or majority cell.
constexpr double kNandsInAComplexGate = 3;

bool computes(const Cell& cell, GateKind kind) {
  constexpr States kXor = kPinStates[0] ^ kPinStates[1];
  constexpr States kMajority = (kPinStates[0] & kPinStates[1]) | (kXor & kPinStates[2]);
  if (kind == GateKind::kAnd) return cell.is_and_like();
  const States function = kind == GateKind::kXor ? kXor : kMajority;
  return cell.function == function || cell.function == ~function;
}

/// Inside the cell, and on its input pins, which toggle about as often as its output.
double toggle_energy(const Cell& cell, const CellLibrary& library) {
  double energy = 0;
  for (int pin = 0; pin < cell.pin_count(); ++pin) {
    const ByEdge& capacitance = cell.inputs[pin].capacitance;
    energy += library.switching_energy((capacitance[0] + capacitance[1]) / 2) +
              cell.mean_energy(pin, cell.sensitive_to(pin), library.typical_slew(),
                               library.typical_load()) /
                  cell.pin_count();
  }
  return energy;
}

/// By node: 1 for each AND that reads it, and 2 for any other reader.
std::vector<int> reader_marks(const Netlist& netlist) {
  std::vector<int> marks(netlist.node_count());
  for (const Gate& gate : netlist.gates) {
    for (const Signal input : gate.inputs)
      marks[input.node()] += gate.kind == GateKind::kAnd ? 1 : 2;
  }
  for (const Signal output : netlist.outputs) marks[output.node()] += 2;
  return marks;
}

}  // namespace

PowerEstimator::PowerEstimator(const PowerMeter& meter) {
  const CellLibrary& library = meter.library();
  for (const GateKind kind : {GateKind::kAnd, GateKind::kXor, GateKind::kMajority}) {
    const Cell* smallest = nullptr;
    for (const Cell& cell : library.cells) {
      if (computes(cell, kind) && (smallest == nullptr || cell.area < smallest->area))
        smallest = &cell;
    }
    costs_[static_cast<int>(kind)] =
        smallest != nullptr
            ? GateCost{meter.microwatts(toggle_energy(*smallest, library)), smallest->leakage}
            : GateCost{kNandsInAComplexGate * costs_[0].toggle_uw,
                       kNandsInAComplexGate * costs_[0].leakage_uw};
  }
  output_toggle_uw_ = meter.microwatts(library.switching_energy(meter.settings().load_ff));
  for (int inputs = 0; inputs <= 32; ++inputs) {
    uniform_.push_back(Stimulus::uniform(inputs, kEstimateSteps, 2));
  }
  baseline_uw_ =
      power_uw(meter.baseline_netlist(), uniform_.at(meter.baseline_netlist().input_count));
}

double PowerEstimator::power_uw(const Netlist& netlist, const Stimulus& stimulus) const {
  const std::vector<Toggles> toggles = unit_delay_toggles(netlist, stimulus);
  const auto rate = [&](int node) {
    const auto [all, settled] = toggles[node];
    return (static_cast<double>(settled) + kGlitchShare * static_cast<double>(all - settled)) /
           stimulus.steps();
  };
  const std::vector<int> marks = reader_marks(netlist);
  double power = 0;
  for (int node = netlist.first_gate_node(); const Gate& gate : netlist.gates) {
    const GateCost& cost = costs_[static_cast<int>(gate.kind)];
    const double share = gate.kind == GateKind::kAnd && marks[node] == 1 ? kMergedAndShare : 1;
    power += share * (cost.toggle_uw * rate(node++) + cost.leakage_uw);
  }
  for (const Signal output : netlist.outputs) power += output_toggle_uw_ * rate(output.node());
  return power;
}

double PowerEstimator::power_ratio(const Netlist& netlist) const {
  return power_uw(netlist, uniform_.at(netlist.input_count)) / baseline_uw_;
}

}  // namespace lutra
