#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lutra {

/// A multiplier's two operands. A code is an operand's bit pattern, read as an unsigned number;
/// signed operands are in two's complement.
struct Operands {
  int weight_bits = 8;
  int activation_bits = 8;
  bool is_signed = false;

  int total_bits() const { return weight_bits + activation_bits; }
  int weight_codes() const { return 1 << weight_bits; }
  int activation_codes() const { return 1 << activation_bits; }
  int weight_value(int code) const { return value(code, weight_bits); }
  int activation_value(int code) const { return value(code, activation_bits); }
  /// A multiplier's input bits for two codes or values, and their index in a ProductTable.
  std::uint32_t pattern(std::int64_t weight, std::int64_t activation) const {
    return (weight & (weight_codes() - 1)) << activation_bits |
           (activation & (activation_codes() - 1));
  }
  /// "4x5": weight bits, then activation bits.
  std::string name() const;
  bool operator==(const Operands&) const = default;

 private:
  int value(int code, int bits) const {
    return is_signed && code >= 1 << (bits - 1) ? code - (1 << bits) : code;
  }
};

/// Reads "4x5", or "8" for 8x8. Throws InputError unless both widths are from 2 to `max_bits`.
Operands parse_operands(std::string_view text, int max_bits);

/// What a multiplier returns for every pair of codes.
struct ProductTable {
  Operands operands;
  std::vector<std::int32_t> products;  ///< Indexed by weight code, then by activation code.

  std::int32_t& at(int weight, int activation) {
    return products[(weight << operands.activation_bits) + activation];
  }
  std::int32_t at(int weight, int activation) const {
    return products[(weight << operands.activation_bits) + activation];
  }
  bool operator==(const ProductTable&) const = default;
};

ProductTable exact_table(const Operands& operands);

}  // namespace lutra
