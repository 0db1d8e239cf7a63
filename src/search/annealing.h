#pragma once

#include <optional>

#include "power/power_estimator.h"
#include "search/circuit_plan.h"
#include "search/noise_model.h"

namespace lutra {

/// Which circuits the search may propose.
struct DesignSpace {
  std::optional<Operands> widths;
  bool is_signed = false;
  bool recode = true;  ///< Whether weight codes may stand for other than their binary values.
};

/// A plan, with its modelled noise and cost.
struct ScoredPlan {
  CircuitPlan plan;
  double noise = 0;
  double cost = 0;  ///< The mean of its estimated power ratios on uniform and real operands.
};

/// Looks for cheap circuits by simulated annealing over CircuitPlans. Safe to share among threads.
class Annealer {
 public:
  /// `shared_term_cost` is what any shared term adds to the cost.
  Annealer(const NoiseModel& model, const PowerEstimator& estimator, const DesignSpace& space,
           Dataflow dataflow, double shared_term_cost);

  ScoredPlan score(const CircuitPlan& plan) const;
  /// Truncated multipliers of every width, in each family of recodings.
  std::vector<std::vector<ScoredPlan>> starting_points(const Parallel& parallel) const;

  struct Run {
    double noise_limit = 0;
    int steps = 4000;
    bool keep_rows = false;  ///< Change only single partial products and adders.
    std::uint64_t seed = 0;
  };
  static CircuitPlan best_start(const std::vector<ScoredPlan>& family, double noise_limit);
  /// The best plan met, or `start`.
  ScoredPlan anneal(const CircuitPlan& start, const Run& run) const;

 private:
  bool allows(const CircuitPlan& plan) const;

  const NoiseModel& model_;
  const PowerEstimator& estimator_;
  DesignSpace space_;
  Dataflow dataflow_;
  double shared_term_cost_;
  double workload_baseline_uw_;
};

/// The multiplier with the levels, and the shared term if one is wanted, that suit the layers.
Arithmetic fit_arithmetic(Multiplier multiplier, bool shared_term, const NoiseModel& model);
Arithmetic fit_arithmetic(const CircuitPlan& plan, const NoiseModel& model);

}  // namespace lutra
