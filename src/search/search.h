#pragma once

#include <functional>
#include <string_view>

#include "base/progress.h"
#include "search/annealing.h"
#include "search/budget.h"
#include "search/design.h"

namespace lutra {

struct SearchParams {
  Budget budget;
  DesignSpace space;
  int epochs = 4;             ///< For each design that is trained.
  int max_circuits = 1;       ///< Above 1, layers may differ.
  bool exact_counts = false;  ///< Whether layers left exact use up one of those circuits.
  /// If there are any, the search chooses among these circuits and makes none of its own.
  std::vector<Multiplier> candidates;
  ArraySettings array;
  std::uint64_t seed = 0;
  Progress progress = silent_progress();
  /// Told of each design as it is scored.
  std::function<void(const Design&)> listener = [](const Design&) {};
};

struct SearchResult {
  /// The answer, then the best exact narrow design if that is another, then the runners-up.
  std::vector<Design> best;
  std::vector<Design> tried;  ///< All that were scored, without their models.
};

/// Looks for the design that best meets the budget. Sees validation examples only.
SearchResult search_design(const Evaluator& evaluator, const PowerMeter& meter,
                           const SearchParams& params);

}  // namespace lutra
