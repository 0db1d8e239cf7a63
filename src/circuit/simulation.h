#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "circuit/netlist.h"
#include "circuit/product_table.h"

namespace lutra {

/// The widest multiplier that is tabulated, as the sum of its operands' widths.
inline constexpr int kMaxTableBits = 24;

/// Replaces each input pattern by the circuit's output pattern. At most 32 inputs and 32 outputs.
void simulate(const Netlist& netlist, std::span<std::uint32_t> patterns);

/// The number that a pattern of `bits` bits stands for. Higher bits are ignored.
inline std::int64_t pattern_value(std::uint64_t pattern, int bits, bool is_signed) {
  const std::uint64_t aligned = pattern << (64 - bits);
  return is_signed ? static_cast<std::int64_t>(aligned) >> (64 - bits)
                   : static_cast<std::int64_t>(aligned >> (64 - bits));
}

/// A multiplier's products on all inputs, in two's complement if the operands are signed.
/// Throws InputError above kMaxTableBits.
ProductTable tabulate(const Netlist& netlist, const Operands& operands);

}  // namespace lutra
