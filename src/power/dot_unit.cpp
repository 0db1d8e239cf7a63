#include "power/dot_unit.h"

#include <algorithm>

namespace lutra {
namespace {

constexpr int kScaleBits = 16;

/// What one term can add to the accumulator. It is linear in the zero point, so the extremes
/// decide.
Range term_range(const ProductTable& table, const HardwareCircuit& circuit,
                 const HardwareLayer& layer) {
  const auto [least, most] = std::ranges::minmax(layer.zero_points);
  Range range;
  for (int x = 0; x < table.operands.activation_codes(); ++x) {
    const std::int64_t shared = circuit.shared_value(x);
    const std::int64_t value = table.operands.activation_value(x);
    for (int w = 0; w < table.operands.weight_codes(); ++w) {
      range.include(table.at(w, x) + shared - least * value);
      range.include(table.at(w, x) + shared - most * value);
    }
  }
  return range;
}

DotUnit plan_dot_unit(const Hardware& hardware, int index) {
  const HardwareCircuit& circuit = hardware.circuits[index];
  const Operands& operands = circuit.multiplier.operands;
  const int depth = hardware.depth_of(index);
  DotUnit unit{circuit.multiplier.table(), depth};
  Range products;
  for (const std::int32_t product : unit.table.products) products.include(product);
  const auto& netlist = circuit.multiplier.netlist;
  unit.product_bits = netlist ? static_cast<int>(netlist->outputs.size()) : products.bits();
  unit.signed_product = netlist ? operands.is_signed : products.is_signed();
  unit.product_sum = number_accumulator(unit.product_bits, unit.signed_product, products, depth);

  RescaleRanges& rescale = unit.rescale;
  rescale.product_sum = unit.product_sum.range;
  for (const HardwareLayer* const layer : hardware.layers_of(index)) {
    for (const std::int32_t zero_point : layer->zero_points) rescale.zero_point.include(zero_point);
    for (const std::int64_t bias : layer->biases) rescale.bias.include(bias);
    rescale.accumulator.include(term_range(unit.table, circuit, *layer).times(layer->depth));
    rescale.shift.include(layer->shift);
    rescale.least_shift = std::min(rescale.least_shift, layer->shift);
  }
  if (circuit.has_shared_term()) {
    rescale.shared_sum = unit.shared_sum.emplace(shared_term_accumulator(circuit, depth)).range;
  }
  if (rescale.has_zero_point()) {
    Range values;
    for (int x = 0; x < operands.activation_codes(); ++x)
      values.include(operands.activation_value(x));
    rescale.activation_sum = unit.activation_sum
                                 .emplace(number_accumulator(operands.activation_bits,
                                                             operands.is_signed, values, depth))
                                 .range;
  }
  return unit;
}

}  // namespace

void RescaleRanges::include(const RescaleRanges& other) {
  for (const auto range :
       {&RescaleRanges::product_sum, &RescaleRanges::shared_sum, &RescaleRanges::activation_sum,
        &RescaleRanges::zero_point, &RescaleRanges::bias, &RescaleRanges::accumulator,
        &RescaleRanges::shift}) {
    (this->*range).include(other.*range);
  }
  least_shift = std::min(least_shift, other.least_shift);
}

int RescaleRanges::scaled_bits() const {
  return std::max(accumulator.signed_bits() + kScaleBits, bias.signed_bits()) + 1;
}

int RescaleRanges::result_bits() const {
  return std::clamp(scaled_bits() - least_shift, 1, 64);
}

std::vector<Port> RescaleRanges::ports() const {
  std::vector<Port> ports{{"product_sum", product_sum.signed_bits(), true}};
  if (has_shared_sum()) ports.push_back({"shared_sum", shared_sum.signed_bits(), true});
  if (has_zero_point()) {
    ports.push_back({"activation_sum", activation_sum.signed_bits(), true});
    ports.push_back({"zero_point", zero_point.signed_bits(), true});
  }
  ports.insert(ports.end(), {{"scale", kScaleBits, true},
                             {"bias", bias.signed_bits(), true},
                             {"shift", shift.bits(), false}});
  return ports;
}

RescaleRanges rescale_ranges(const std::vector<DotUnit>& units) {
  RescaleRanges ranges;
  for (const DotUnit& unit : units) ranges.include(unit.rescale);
  return ranges;
}

std::vector<DotUnit> plan_dot_units(const Hardware& hardware) {
  hardware.check();
  std::vector<DotUnit> units(hardware.circuits.size());
  for (int c = 0; c < std::ssize(units); ++c) units[c] = plan_dot_unit(hardware, c);
  return units;
}

std::map<std::string, std::int64_t> rescale_parameters(const HardwareLayer& layer, int output) {
  return {{"zero_point", layer.zero_points[output]},
          {"scale", layer.scales[output]},
          {"bias", layer.biases[output]},
          {"shift", layer.shift}};
}

std::vector<std::int64_t> Tile::weights(int k, int lanes) const {
  std::vector<std::int64_t> codes(lanes);
  for (int lane = 0; lane < used_lanes(lanes); ++lane)
    codes[lane] = layer.codes.weights[(first_output + lane) * layer.depth + k];
  return codes;
}

int accumulator_bits(const Hardware& hardware) {
  return rescale_ranges(plan_dot_units(hardware)).accumulator.signed_bits();
}

}  // namespace lutra
