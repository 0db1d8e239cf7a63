#pragma once

#include <span>

#include "circuit/adder_tree.h"
#include "circuit/multiplier.h"

namespace lutra {

struct ThetaMapping {
  Multiplier multiplier;
  double mse_to_target = 0;  ///< Mean squared distance to Y, over all inputs.
  double exact_mse = 0;      ///< The same for the exact multiplier.
  int dropped_columns = 0;   ///< Whose partial products are all gone.
  int cut_outputs = 0;       ///< Sums and carries tied to 0 in the other columns.
};

/// TRAM's second phase: a circuit close to the Y of `theta` (see tram_model.h). From the low
/// columns up, each sum and then each carry is tied to 0 if that brings the circuit strictly
/// closer. Throws InputError for a theta that does not fit the operands.
ThetaMapping map_theta(const Operands& operands, std::span<const double> theta,
                       Tree tree = Tree::kDadda);

}  // namespace lutra
