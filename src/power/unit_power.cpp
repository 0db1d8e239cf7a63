#include "power/unit_power.h"

#include <algorithm>
#include <map>

#include "circuit/blif.h"
#include "circuit/generators.h"
#include "power/dot_unit.h"
#include "power/unit_verilog.h"
#include "power/verilog_reader.h"

namespace lutra {
namespace {

constexpr int kUnitOrderings = 2;
constexpr int kLaneSteps = 256;    // In each layer.
constexpr int kRescaleSteps = 16;  // That stage is large, and a small part of the bill.
constexpr int kControlRegisters = 3;

/// The same layers on the exact signed 8-bit multiplier.
Hardware exact_signed8_hardware(const Hardware& hardware) {
  // Scales and biases only set the rescale stage's size and activity, so they stay the design's.
  Hardware exact{{{generate_multiplier({{8, 8, true}})}}, hardware.layers};
  for (HardwareLayer& layer : exact.layers) {
    layer.circuit = 0;
    layer.codes = layer.unsigned8 = layer.signed8;
    layer.zero_points.assign(layer.outputs, 0);
    layer.scales.resize(layer.outputs, 0x5555);
    layer.biases.resize(layer.outputs);
  }
  return exact;
}

Netlist lane_netlist(const Netlist& multiplier, const Accumulator& sum) {
  const int state_bits = sum.range.bits() + 1;
  NetlistBuilder builder(multiplier.input_count + state_bits);
  std::vector<Signal> inputs =
      builder.instantiate(multiplier, builder.inputs(0, multiplier.input_count));
  for (const Signal bit : builder.inputs(multiplier.input_count, state_bits)) inputs.push_back(bit);
  return builder.finish(builder.instantiate(sum.netlist(), inputs));
}

/// Prices a design's units, layer by layer.
class UnitMeter {
 public:
  UnitMeter(const Hardware& hardware, const PowerMeter& meter, const FlipFlop& flip_flop,
            const ArraySettings& array)
      : meter_(meter),
        flip_flop_(flip_flop),
        array_{Dataflow::kOutputStationary, 1, array.columns},
        units_(plan_dot_units(hardware)),
        ranges_(rescale_ranges(units_)),
        logic_(units_.size()) {
    const Orderings orderings{kUnitOrderings, meter.settings().orderings.first};
    for (int c = 0; c < std::ssize(units_); ++c) {
      const auto& multiplier = hardware.circuits[c].multiplier.netlist;
      if (!multiplier || units_[c].depth == 0) continue;
      logic_[c].lane = meter.map(lane_netlist(*multiplier, units_[c].product_sum), orderings);
      for (const auto& sum : {units_[c].shared_sum, units_[c].activation_sum}) {
        if (sum) logic_[c].shared.emplace_back(*sum, meter.map(sum->netlist(), orderings));
      }
    }
    rescale_ =
        meter.map(parse_blif(verilog_to_blif(format_rescale_verilog(ranges_), false)).netlist,
                  Orderings{1, orderings.first});
  }

  double area() const {
    double area = 0;
    for (std::size_t c = 0; c < units_.size(); ++c) {
      if (logic_[c].lane.empty()) continue;
      const Operands& operands = units_[c].operands();
      int registers = array_.columns * (operands.weight_bits + units_[c].product_sum.range.bits()) +
                      operands.activation_bits + kControlRegisters + rescale_registers();
      area += array_.columns * mean_area(logic_[c].lane) + mean_area(rescale_);
      for (const auto& [sum, mappings] : logic_[c].shared) {
        registers += sum.range.bits();
        area += mean_area(mappings);
      }
      area += registers * flip_flop_.area;
    }
    return area;
  }

  UnitFigures energies(const HardwareLayer& layer, int circuit) const {
    const DotUnit& unit = units_[circuit];
    const int activation_bits = unit.operands().activation_bits;
    const auto steps = sample_steps(layer, layer.rows_of(layer.codes), array_, kLaneSteps, 1);
    Stimulus lane = operand_stimulus(layer, layer.codes, unit.operands(), steps);
    add_sum_ports(lane, unit.product_sum, steps, changes_of(steps, [&](const Term& term) {
                    return product_sum(layer, unit, term);
                  }));
    const double lane_fj = logic_fj(logic_[circuit].lane, lane) +
                           registers_fj(lane, activation_bits, lane.input_count() - 1);

    double shared_fj = registers_fj(lane, 0, activation_bits) + kControlRegisters * clock_fj();
    for (const auto& [sum, mappings] : logic_[circuit].shared) {
      const Stimulus stimulus = activation_sum_stimulus(sum, layer, layer.codes, steps);
      shared_fj += logic_fj(mappings, stimulus) +
                   registers_fj(stimulus, activation_bits, stimulus.input_count() - 1);
    }
    return {lane_fj / 1000, shared_fj / 1000 / outputs_sharing(layer, array_),
            rescale_fj(layer, unit) / 1000 / layer.depth};
  }

 private:
  struct Logic {
    Mappings lane;
    std::vector<std::pair<Accumulator, Mappings>> shared;
  };

  /// Of the terms before this one.
  static std::int64_t product_sum(const HardwareLayer& layer, const DotUnit& unit,
                                  const Term& term) {
    std::int64_t sum = 0;
    for (int k = 0; k < term.k; ++k) {
      sum += unit.table.at(layer.codes.weights[term.output * layer.depth + k],
                           layer.codes.activations[term.row * layer.depth + k]);
    }
    return sum;
  }

  /// The rescale stage's inputs and outputs for one finished output, by port.
  static std::map<std::string, std::int64_t> rescale_values(const HardwareLayer& layer,
                                                            const DotUnit& unit, const Term& term) {
    const auto sum_of = [&](const std::optional<Accumulator>& accumulator) {
      std::int64_t sum = 0;
      for (int k = 0; accumulator && k < layer.depth; ++k)
        sum += accumulator->value_of(layer.codes.activations[term.row * layer.depth + k]);
      return sum;
    };
    std::map<std::string, std::int64_t> values = rescale_parameters(layer, term.output);
    values["product_sum"] = product_sum(layer, unit, {term.row, term.output, layer.depth});
    values["shared_sum"] = sum_of(unit.shared_sum);
    values["activation_sum"] = sum_of(unit.activation_sum);
    values["accumulator"] = values["product_sum"] + values["shared_sum"] -
                            values["zero_point"] * values["activation_sum"];
    values["result"] = (values["accumulator"] * values["scale"] + values["bias"]) >> layer.shift;
    return values;
  }

  double rescale_fj(const HardwareLayer& layer, const DotUnit& unit) const {
    const int rows = layer.rows_of(layer.codes);
    std::map<std::string, std::vector<std::int64_t>> sequences;
    for (int i = 0; i <= kRescaleSteps; ++i) {
      for (const auto& [port, value] :
           rescale_values(layer, unit, {i / layer.outputs % rows, i % layer.outputs})) {
        sequences[port].push_back(value);
      }
    }
    Stimulus stimulus;
    for (const Port& port : ranges_.ports())
      stimulus.add_port(port.bits, changes_along(sequences[port.name]));
    const double logic = logic_fj(rescale_, stimulus);
    stimulus.add_port(ranges_.accumulator.signed_bits(), changes_along(sequences["accumulator"]));
    stimulus.add_port(ranges_.result_bits(), changes_along(sequences["result"]));
    return logic + registers_fj(stimulus, 0, stimulus.input_count());
  }

  int rescale_registers() const {
    return rescale_.front().circuit().input_count +
           static_cast<int>(rescale_.front().circuit().outputs.size());
  }

  double logic_fj(const Mappings& mappings, const Stimulus& stimulus) const {
    double power = 0;
    for (const TimedCircuit& mapping : mappings) power += meter_.power_uw(mapping, stimulus);
    return power / static_cast<double>(mappings.size()) / meter_.microwatts(1);
  }

  double clock_fj() const {
    return flip_flop_.clock_energy + flip_flop_.leakage / meter_.microwatts(1);
  }

  /// For the registers that hold the inputs from `first` up to `end`.
  double registers_fj(const Stimulus& stimulus, int first, int end) const {
    double energy = 0;
    for (int input = first; input < end; ++input)
      energy += clock_fj() + flip_flop_.toggle_energy * stimulus.toggle_rate(input);
    return energy;
  }

  const PowerMeter& meter_;
  FlipFlop flip_flop_;
  ArraySettings array_;  ///< A unit finishes one output before the next, whatever the dataflow.
  std::vector<DotUnit> units_;
  RescaleRanges ranges_;
  std::vector<Logic> logic_;
  Mappings rescale_;
};

UnitFigures weighted_mean(const Hardware& hardware, const std::vector<UnitFigures>& by_layer,
                          double area) {
  UnitFigures mean{.area_um2 = area};
  const std::vector<double> shares = multiplication_shares(hardware.layers);
  for (std::size_t l = 0; l < by_layer.size(); ++l) {
    const double share = shares[l];
    mean.lane_pj += share * by_layer[l].lane_pj;
    mean.shared_pj += share * by_layer[l].shared_pj;
    mean.rescale_pj += share * by_layer[l].rescale_pj;
  }
  return mean;
}

}  // namespace

std::optional<UnitComparison> measure_units(const Hardware& hardware, const PowerMeter& meter,
                                            const ArraySettings& array) {
  hardware.check();
  const std::optional<FlipFlop>& flip_flop = meter.library().flip_flop;
  if (!flip_flop) return std::nullopt;
  const Hardware exact = exact_signed8_hardware(hardware);
  const UnitMeter exact_meter(exact, meter, *flip_flop, array);
  std::vector<UnitFigures> by_layer(hardware.layers.size());
  meter.parallel().for_each(std::ssize(by_layer), [&](std::int64_t l) {
    by_layer[l] = exact_meter.energies(exact.layers[l], 0);
  });
  UnitComparison comparison{.exact_signed8 = weighted_mean(hardware, by_layer, exact_meter.area())};

  if (std::ranges::any_of(hardware.layers, [&](const HardwareLayer& layer) {
        return layer.circuit && !hardware.circuits[*layer.circuit].multiplier.netlist;
      })) {
    return comparison;
  }
  const UnitMeter design_meter(hardware, meter, *flip_flop, array);
  meter.parallel().for_each(std::ssize(by_layer), [&](std::int64_t l) {
    const HardwareLayer& layer = hardware.layers[l];
    if (layer.circuit) by_layer[l] = design_meter.energies(layer, *layer.circuit);
  });
  comparison.design =
      weighted_mean(hardware, by_layer,
                    design_meter.area() + (hardware.has_exact_layer() ? exact_meter.area() : 0));
  return comparison;
}

}  // namespace lutra
