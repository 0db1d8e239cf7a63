#include "power/part_costs.h"

namespace lutra {

PartCosts characterise_parts(const PowerMeter& meter) {
  const auto power = [&](const Netlist& part) {
    return meter.power_uw(meter.map(part, Orderings{1}).front(),
                          Stimulus::uniform(part.input_count, 1 << 14, 1));
  };
  const auto adder = [](int inputs) {
    NetlistBuilder builder(inputs);
    return builder.finish(sum_columns(builder, {builder.inputs(0, inputs), {}}, Tree::kWallace));
  };
  NetlistBuilder builder(2);
  const double and_gate =
      power(builder.finish({builder.and_of(builder.input(0), builder.input(1))}));
  return {1, power(adder(2)) / and_gate, power(adder(3)) / and_gate};
}

}  // namespace lutra
