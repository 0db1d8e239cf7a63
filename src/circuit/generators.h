#pragma once

#include "circuit/adder_tree.h"
#include "circuit/multiplier.h"

namespace lutra {

/// A builder with a multiplier's inputs.
class MultiplierBuilder : public NetlistBuilder {
 public:
  explicit MultiplierBuilder(const Operands& operands)
      : NetlistBuilder(operands.total_bits()), operands_(operands) {}

  Signal activation(int bit) const { return input(bit); }
  Signal weight(int bit) const { return input(operands_.activation_bits + bit); }

  /// The columns that sum to the exact product, less the partial products of the lowest `truncate`.
  /// Within a column, low weight bits come first. Signed operands get the Baugh-Wooley form.
  Columns partial_products(int truncate = 0);

 private:
  Operands operands_;
};

/// The relative power of a multiplier's parts. The defaults are those that TRAM's authors publish.
struct PartCosts {
  double and_gate = 1;
  double half_adder = 1.822;
  double full_adder = 4.470;
};

struct GeneratorParams {
  Operands operands;
  Tree tree = Tree::kDadda;
  int truncate = 0;  ///< Low columns whose partial products are left out.
};

/// Throws InputError if `truncate` leaves no partial product.
Netlist generate_netlist(const GeneratorParams& params = {});
/// The same, with a name.
Multiplier generate_multiplier(const GeneratorParams& params = {});

}  // namespace lutra
