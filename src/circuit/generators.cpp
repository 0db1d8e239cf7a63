#include "circuit/generators.h"

#include <fmt/format.h>

#include "base/error.h"

namespace lutra {

Columns MultiplierBuilder::partial_products(int truncate) {
  const int top_weight = operands_.weight_bits - 1;
  const int top_activation = operands_.activation_bits - 1;
  Columns columns(operands_.total_bits());
  // A product of one sign bit is negative: -p = !p - 1. The -1s add up to one constant.
  std::int64_t constant = 0;
  for (int i = 0; i <= top_weight; ++i) {
    for (int j = 0; j <= top_activation; ++j) {
      if (i + j < truncate) continue;
      const bool negative = operands_.is_signed && (i == top_weight) != (j == top_activation);
      columns[i + j].push_back(and_of(weight(i), activation(j)).inverted_if(negative));
      if (negative) constant -= std::int64_t{1} << (i + j);
    }
  }
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if ((constant >> c) & 1) columns[c].push_back(kOne);
  }
  return columns;
}

Netlist generate_netlist(const GeneratorParams& params) {
  const auto& [operands, tree, truncate] = params;
  if (const int most = operands.total_bits() - 2; truncate < 0 || truncate > most) {
    throw InputError(fmt::format("--truncate {}: a {} multiplier can lose from 0 to {} columns",
                                 truncate, operands.name(), most));
  }
  MultiplierBuilder builder(operands);
  return builder.finish(sum_columns(builder, builder.partial_products(truncate), tree));
}

Multiplier generate_multiplier(const GeneratorParams& params) {
  const auto& [operands, tree, truncate] = params;
  constexpr std::array kTreeNames{"array", "wallace", "dadda"};
  return {fmt::format("mul{}{}_{}{}", operands.name(), operands.is_signed ? 's' : 'u',
                      kTreeNames[static_cast<int>(tree)],
                      truncate > 0 ? fmt::format("_t{}", truncate) : ""),
          operands, generate_netlist(params)};
}

}  // namespace lutra
