#include "power/static_timing.h"

#include <algorithm>

namespace lutra {
namespace {

void add_loads(const MappedCircuit& circuit, double output_load, std::vector<NetTiming>& nets) {
  for (const int edge : {0, 1}) {
    for (const int net : circuit.outputs) nets[net].load[edge] += output_load;
    for (const auto& [cell, inputs] : circuit.instances) {
      for (int pin = 0; pin < cell->pin_count(); ++pin) {
        nets[inputs[pin]].load[edge] += cell->inputs[pin].capacitance[edge];
      }
    }
  }
}

}  // namespace

StaticTiming analyse_timing(const MappedCircuit& circuit, const CellLibrary& library,
                            double output_load) {
  StaticTiming timing{std::vector<NetTiming>(circuit.net_count())};
  std::vector<NetTiming>& nets = timing.nets;
  add_loads(circuit, output_load, nets);
  const double input_slew = library.typical_slew();
  for (int net = 0; net < circuit.first_cell_net(); ++net) nets[net].slew.fill(input_slew);

  for (int net = circuit.first_cell_net(); const auto& [cell, inputs] : circuit.instances) {
    NetTiming& out = nets[net++];
    for (const TimingArc& arc : cell->arcs) {
      const NetTiming& in = nets[inputs[arc.pin]];
      const int edge = (arc.states & cell->function) != 0 ? 1 : 0;
      for (const int in_edge : {0, 1}) {
        if ((arc.states & (in_edge == 1 ? kPinStates[arc.pin] : ~kPinStates[arc.pin])) == 0)
          continue;
        const double delay = arc.delay.at(in.slew[in_edge], out.load[edge]);
        out.arrival[edge] = std::max(out.arrival[edge], in.arrival[in_edge] + delay);
        out.slew[edge] = std::max(out.slew[edge], arc.slew.at(in.slew[in_edge], out.load[edge]));
      }
    }
  }
  for (const int net : circuit.outputs) {
    timing.delay = std::max(timing.delay, std::ranges::max(nets[net].arrival));
  }
  return timing;
}

}  // namespace lutra
