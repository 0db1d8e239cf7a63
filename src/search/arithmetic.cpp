#include "search/arithmetic.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "circuit/generators.h"

namespace lutra {

bool Arithmetic::is_plain() const {
  return std::ssize(levels) == operands().weight_codes() &&
         std::ranges::all_of(levels, [&](const WeightLevel& level) {
           return level.value == operands().weight_value(level.code);
         });
}

std::string Arithmetic::usage_comment() const {
  std::string text;
  if (!is_plain()) {
    text +=
        "// The weight is a code: product = level * activation + a constant of the code + error.\n"
        "// The constants are in the layers' biases, and codes not listed here are not used.\n";
    for (const auto& [code, value] : levels) {
      text += fmt::format("//   weight {:0{}b}: level {}\n", code, operands().weight_bits, value);
    }
  }
  if (!shared_term.empty()) {
    text +=
        fmt::format("// The unit adds {} for the activation's bits that are set, lowest first.\n",
                    fmt::join(shared_term, ", "));
  }
  return text;
}

ProductTable Arithmetic::corrected_table() const {
  ProductTable table = multiplier.table();
  for (std::size_t bit = 0; bit < shared_term.size(); ++bit) {
    for (std::size_t index = 0; index < table.products.size(); ++index) {
      if ((index >> bit & 1) != 0) table.products[index] += shared_term[bit];
    }
  }
  return table;
}

Arithmetic plain_arithmetic(Multiplier multiplier) {
  Arithmetic arithmetic{std::move(multiplier)};
  for (int code = 0; code < arithmetic.operands().weight_codes(); ++code) {
    arithmetic.levels.emplace_back(code, arithmetic.operands().weight_value(code));
  }
  std::ranges::sort(arithmetic.levels, {}, &WeightLevel::value);
  return arithmetic;
}

Arithmetic exact_arithmetic(const Operands& operands) {
  return plain_arithmetic(generate_multiplier({operands}));
}

const Arithmetic& Assignment::of_layer(std::size_t layer) const {
  static const Arithmetic kExactArithmetic = exact_arithmetic({8, 8});
  return by_layer.at(layer) == kExact ? kExactArithmetic : circuits.at(by_layer[layer]);
}

int Assignment::add(const Arithmetic& arithmetic) {
  const auto found = std::ranges::find_if(circuits, [&](const Arithmetic& known) {
    return known.operands() == arithmetic.operands() &&
           known.multiplier.netlist == arithmetic.multiplier.netlist &&
           known.multiplier.stored_table == arithmetic.multiplier.stored_table &&
           known.shared_term == arithmetic.shared_term && known.levels == arithmetic.levels;
  });
  if (found != circuits.end()) return found - circuits.begin();
  circuits.push_back(arithmetic);
  return std::ssize(circuits) - 1;
}

}  // namespace lutra
