#pragma once

#include <optional>
#include <vector>

#include "circuit/multiplier.h"
#include "search/circuit_plan.h"

namespace lutra {

/// A weight code, and the number that it multiplies an activation by.
struct WeightLevel {
  int code = 0;
  float value = 0;

  bool operator==(const WeightLevel&) const = default;
};

/// A multiplier together with the way in which a network uses it.
struct Arithmetic {
  Multiplier multiplier;
  /// Added to each product: this much for each activation bit that is set. May be empty.
  std::vector<int> shared_term;
  /// The codes that weights may take, by rising value.
  std::vector<WeightLevel> levels;
  std::optional<CircuitPlan> plan;  ///< If the search made the circuit.

  const Operands& operands() const { return multiplier.operands; }
  /// Whether every weight code stands for its binary value.
  bool is_plain() const;
  /// Verilog comments that say how to use the multiplier, if it is not as any other.
  std::string usage_comment() const;
  /// The products with the shared term added.
  ProductTable corrected_table() const;
};

/// Every weight code stands for its binary value, and there is no shared term.
Arithmetic plain_arithmetic(Multiplier multiplier);
Arithmetic exact_arithmetic(const Operands& operands);

/// Which arithmetic each weight layer uses.
struct Assignment {
  static constexpr int kExact = -1;  ///< The layer is left on an exact 8x8 multiplier.

  std::vector<Arithmetic> circuits;
  std::vector<int> by_layer;

  const Arithmetic& of_layer(std::size_t layer) const;
  /// The circuit's index, which is new unless an equal one is there.
  int add(const Arithmetic& arithmetic);
};

}  // namespace lutra
