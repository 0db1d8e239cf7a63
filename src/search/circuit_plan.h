#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "circuit/adder_tree.h"
#include "circuit/multiplier.h"

namespace lutra {

/// A row of partial products. Its weight bits choose a digit, 0 or a signed power of two, and the
/// row is the activation shifted by that power. A negative digit inverts the activation, which
/// negates it but for a constant that goes into the bias.
struct Row {
  int bits = 1;
  std::array<int, 8> digits = {0, 1};

  bool operator==(const Row&) const = default;
};

/// What stands in for an adder's output. A, B and C are its inputs; a half adder's C is 0.
enum class SumRule : std::uint8_t { kExact, kZero, kA, kB, kC, kOr, kXorThenOr, kNotCarry };
enum class CarryRule : std::uint8_t { kExact, kZero, kA, kB, kC, kAnd };

/// A multiplier as the search varies it.
struct CircuitPlan {
  static constexpr int kColumns = 16;
  static constexpr int kPlaces = 8;

  struct Replacement {
    SumRule sum = SumRule::kExact;
    CarryRule carry = CarryRule::kExact;

    bool operator==(const Replacement&) const = default;
  };

  int activation_bits = 8;
  std::vector<Row> rows;
  /// One more weight bit inverts the activation for all rows: sign and magnitude.
  bool sign_bit = false;
  /// Two's complement operands and product. The rows must be binary.
  bool is_signed = false;
  bool shared_term = false;
  /// For each column, a bit for each row whose partial product is left out.
  std::array<std::uint8_t, kColumns> dropped{};
  /// For each column's adders, in the order of their placing.
  std::array<std::array<Replacement, kPlaces>, kColumns> replacements{};

  Operands operands() const;
  /// Whether its operands have 2 to 8 bits, and its products fit the exact product's width.
  bool is_valid() const;
  /// Whether row i is weight bit i times 2^i, as in any multiplier.
  bool is_binary() const;
  void drop_columns(int count);
  bool operator==(const CircuitPlan&) const = default;
};

/// The exact multiplier.
CircuitPlan binary_plan(const Operands& operands);

/// A plan's partial products and adders, for pictures and for choosing what to change.
struct CircuitLayout {
  struct Dot {
    int column;
    int row;
    bool kept;
  };
  struct PlacedAdder {
    int column;
    int place;
    bool replaced;
  };

  std::vector<Dot> dots;
  std::vector<PlacedAdder> adders;
};

Netlist build_circuit(const CircuitPlan& plan, CircuitLayout* layout = nullptr);

/// A few words, such as "4x5, recoded, 3 dropped".
std::string describe(const CircuitPlan& plan);

}  // namespace lutra
