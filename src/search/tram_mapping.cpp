#include "search/tram_mapping.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <set>

#include "circuit/generators.h"
#include "circuit/simulation.h"
#include "search/tram_model.h"

namespace lutra {
namespace {

/// What is taken out of an exact multiplier.
struct Removals {
  std::bitset<2 * kMaxOperandBits> columns;
  std::set<int> sums;  ///< By adder index, which changes with `columns`.
  std::set<int> carries;
  double mse = 0;
};

class ThetaMapper {
 public:
  ThetaMapper(const Operands& operands, std::span<const double> theta, Tree tree)
      : operands_(operands), tree_(tree), target_(target_products(operands, theta)) {}

  Netlist build(const Removals& removals, std::vector<Adder>* adders = nullptr) const {
    MultiplierBuilder builder(operands_);
    Columns columns = builder.partial_products();
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (removals.columns[c]) columns[c].clear();
    }
    return builder.finish(sum_columns(builder, std::move(columns), tree_, [&](Adder& adder) {
      if (adders != nullptr) adders->push_back(adder);
      if (removals.sums.contains(adder.index)) adder.sum = kZero;
      if (removals.carries.contains(adder.index)) adder.carry = kZero;
    }));
  }

  Removals scored(Removals removals) const {
    const ProductTable table = tabulate(build(removals), operands_);
    removals.mse =
        std::transform_reduce(target_.begin(), target_.end(), table.products.begin(), 0.0,
                              std::plus{}, [](double y, int p) { return (y - p) * (y - p); }) /
        static_cast<double>(target_.size());
    return removals;
  }

  Removals cut_greedily(Removals best, int column) const {
    std::vector<Adder> adders;
    build(best, &adders);
    for (const auto outputs : {&Removals::sums, &Removals::carries}) {
      for (const Adder& adder : adders) {
        if (adder.column != column) continue;
        Removals trial = best;
        (trial.*outputs).insert(adder.index);
        trial = scored(std::move(trial));
        if (trial.mse < best.mse) best = std::move(trial);
      }
    }
    return best;
  }

 private:
  Operands operands_;
  Tree tree_;
  std::vector<double> target_;
};

}  // namespace

ThetaMapping map_theta(const Operands& operands, std::span<const double> theta, Tree tree) {
  const ThetaMapper mapper(operands, theta, tree);
  const int columns = static_cast<int>(theta.size());
  Removals best;
  for (int c = 0; c < columns; ++c) best.columns[c] = theta[c] == 1;
  best = mapper.scored(best);
  for (int c = 0; c < columns; ++c) {
    if (theta[c] == 0 || theta[c] == 1) continue;
    Removals whole = best;
    best = mapper.cut_greedily(best, c);
    // Dropping the column whole gives a smaller tree, but renumbers the adders of earlier cuts.
    if (!whole.sums.empty() || !whole.carries.empty()) continue;
    whole.columns[c] = true;
    whole = mapper.scored(whole);
    if (whole.mse <= best.mse) best = whole;
  }
  return {{"mul" + operands.name() + "u_tram", operands, mapper.build(best)},
          best.mse,
          mapper.scored({}).mse,
          static_cast<int>(best.columns.count()),
          static_cast<int>(best.sums.size() + best.carries.size())};
}

}  // namespace lutra
