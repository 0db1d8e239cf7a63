#pragma once

#include <span>
#include <vector>

#include "circuit/generators.h"
#include "circuit/product_table.h"

// TRAM (Meng et al., DAC 2026) gives each of a multiplier's lowest columns a theta from 0, exact,
// to 1, removed. With S_c the sum of column c's partial products, it aims at
//     Y = W * X - sum over c of theta_c * 2^c * S_c.

namespace lutra {

/// The cost of each column of an unsigned array multiplier: its AND gates and adders.
std::vector<double> column_costs(const Operands& operands, const PartCosts& costs = {});

/// The modelled power, relative to the exact array multiplier of the same widths.
double model_power(const Operands& operands, std::span<const double> theta,
                   const PartCosts& costs = {});

/// Y for every pair of codes, in a ProductTable's order.
std::vector<double> target_products(const Operands& operands, std::span<const double> theta);

/// Y, rounded to the nearest integers.
ProductTable target_table(const Operands& operands, std::span<const double> theta);

}  // namespace lutra
