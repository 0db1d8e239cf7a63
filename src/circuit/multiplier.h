#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "circuit/netlist.h"
#include "circuit/product_table.h"

namespace lutra {

inline constexpr int kMaxOperandBits = 16;

/// A multiplier, known by its circuit or, lacking that, by its table.
struct Multiplier {
  std::string name;
  Operands operands;
  std::optional<Netlist> netlist;
  ProductTable stored_table;       ///< Empty when there is a netlist; read it through table().
  std::vector<std::string> notes;  ///< What the user should be told about how it was read.

  /// Simulates the netlist on each call. Throws InputError above 12x12.
  ProductTable table() const;
  /// The products for input patterns: a weight's code above an activation's.
  std::vector<std::int64_t> products(std::span<const std::uint32_t> patterns) const;
};

Multiplier multiplier_from_table(std::string name, ProductTable table);

/// The same multiplier with its operands' roles exchanged.
Multiplier with_swapped_operands(Multiplier multiplier);

/// The same bits, with operands and product read in two's complement.
Multiplier read_as_signed(Multiplier multiplier);

}  // namespace lutra
