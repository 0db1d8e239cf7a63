#include "circuit/product_table.h"

#include <fmt/format.h>

#include <charconv>

#include "base/error.h"

namespace lutra {

std::string Operands::name() const {
  return fmt::format("{}x{}", weight_bits, activation_bits);
}

Operands parse_operands(std::string_view text, int max_bits) {
  const auto width = [&](std::string_view digits) {
    int bits = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), bits).ptr;
    if (end != digits.end() || bits < 2 || bits > max_bits) {
      throw InputError(fmt::format(
          "--bits {}: give a width from 2 to {}, or two as in 4x5 (weight x activation)", text,
          max_bits));
    }
    return bits;
  };
  const std::size_t cross = text.find_first_of("xX");
  return {width(text.substr(0, cross)),
          width(cross == std::string_view::npos ? text : text.substr(cross + 1))};
}

ProductTable exact_table(const Operands& operands) {
  ProductTable table{operands, {}};
  table.products.reserve(std::size_t{1} << operands.total_bits());
  for (int w = 0; w < operands.weight_codes(); ++w) {
    for (int x = 0; x < operands.activation_codes(); ++x) {
      table.products.push_back(operands.weight_value(w) * operands.activation_value(x));
    }
  }
  return table;
}

}  // namespace lutra
