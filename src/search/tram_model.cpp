#include "search/tram_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace lutra {
namespace {

void check_theta(const Operands& operands, std::span<const double> theta) {
  if (operands.is_signed) throw InputError("TRAM's method is for unsigned operands");
  if (std::ssize(theta) > operands.total_bits()) {
    throw InputError(fmt::format("theta has {} values, but a {} multiplier has {} columns",
                                 theta.size(), operands.name(), operands.total_bits()));
  }
  for (const double value : theta) {
    if (value >= 0 && value <= 1) continue;
    throw InputError(fmt::format("theta holds {}; each value must be from 0 to 1", value));
  }
}

}  // namespace

std::vector<double> column_costs(const Operands& operands, const PartCosts& costs) {
  MultiplierBuilder builder({operands.weight_bits, operands.activation_bits});
  std::vector<double> totals;
  // A column of n bits, carries included, takes (n - 1) / 2 full adders and at most one half adder.
  int carries = 0;
  for (const auto& column : builder.partial_products()) {
    const int products = static_cast<int>(column.size());
    const int removed = std::max(0, products + carries - 1);
    const int full = removed / 2;
    const int half = removed % 2;
    totals.push_back(products * costs.and_gate + half * costs.half_adder + full * costs.full_adder);
    carries = full + half;
  }
  return totals;
}

double model_power(const Operands& operands, std::span<const double> theta,
                   const PartCosts& costs) {
  check_theta(operands, theta);
  const std::vector<double> columns = column_costs(operands, costs);
  return 1 - std::inner_product(theta.begin(), theta.end(), columns.begin(), 0.0) /
                 std::accumulate(columns.begin(), columns.end(), 0.0);
}

std::vector<double> target_products(const Operands& operands, std::span<const double> theta) {
  check_theta(operands, theta);
  const int row = operands.activation_codes();
  std::vector<double> products(std::size_t{1} << operands.total_bits());
  // Y is linear in each bit, so setting weight bit i adds one row to all the rows so far.
  for (int i = 0; i < operands.weight_bits; ++i) {
    double* const added = &products[row << i];
    for (int j = 0; j < operands.activation_bits; ++j) {
      const double kept = std::ldexp(i + j < std::ssize(theta) ? 1 - theta[i + j] : 1, i + j);
      for (int x = 0; x < 1 << j; ++x) added[(1 << j) + x] = added[x] + kept;
    }
    for (int at = row; at < row << i; ++at) added[at] = products[at] + added[at & (row - 1)];
  }
  return products;
}

ProductTable target_table(const Operands& operands, std::span<const double> theta) {
  const std::vector<double> products = target_products(operands, theta);
  ProductTable table{operands, std::vector<std::int32_t>(products.size())};
  std::ranges::transform(products, table.products.begin(), [](double y) { return std::lround(y); });
  return table;
}

}  // namespace lutra
