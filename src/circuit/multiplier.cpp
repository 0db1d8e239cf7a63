#include "circuit/multiplier.h"

#include <algorithm>
#include <utility>

#include "circuit/simulation.h"

namespace lutra {

ProductTable Multiplier::table() const {
  return netlist ? tabulate(*netlist, operands) : stored_table;
}

std::vector<std::int64_t> Multiplier::products(std::span<const std::uint32_t> patterns) const {
  std::vector<std::int64_t> values(patterns.size());
  if (!netlist) {
    std::ranges::transform(patterns, values.begin(),
                           [&](std::uint32_t pattern) { return stored_table.products[pattern]; });
    return values;
  }
  std::vector<std::uint32_t> outputs(patterns.begin(), patterns.end());
  simulate(*netlist, outputs);
  const int bits = static_cast<int>(netlist->outputs.size());
  std::ranges::transform(outputs, values.begin(), [&](std::uint32_t output) {
    return pattern_value(output, bits, operands.is_signed);
  });
  return values;
}

Multiplier multiplier_from_table(std::string name, ProductTable table) {
  const Operands operands = table.operands;
  return {std::move(name), operands, std::nullopt, std::move(table)};
}

Multiplier with_swapped_operands(Multiplier multiplier) {
  Operands& operands = multiplier.operands;
  std::swap(operands.weight_bits, operands.activation_bits);
  if (multiplier.netlist) {
    NetlistBuilder builder(operands.total_bits());
    std::vector<Signal> inputs = builder.inputs(0, operands.total_bits());
    std::ranges::rotate(inputs, inputs.begin() + operands.activation_bits);
    multiplier.netlist = builder.finish(builder.instantiate(*multiplier.netlist, inputs));
    return multiplier;
  }
  const ProductTable before = multiplier.stored_table;
  multiplier.stored_table.operands = operands;
  for (int w = 0; w < operands.weight_codes(); ++w) {
    for (int x = 0; x < operands.activation_codes(); ++x) {
      multiplier.stored_table.at(w, x) = before.at(x, w);
    }
  }
  return multiplier;
}

Multiplier read_as_signed(Multiplier multiplier) {
  if (multiplier.operands.is_signed) return multiplier;
  multiplier.operands.is_signed = true;
  if (multiplier.netlist) return multiplier;
  multiplier.stored_table.operands.is_signed = true;
  const int bits = multiplier.operands.total_bits();
  for (std::int32_t& product : multiplier.stored_table.products) {
    if (product >> bits == 0) product = pattern_value(product, bits, true);
  }
  return multiplier;
}

}  // namespace lutra
