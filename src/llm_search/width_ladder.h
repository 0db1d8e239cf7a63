#pragma once

#include <functional>

#include "llm/width_plan.h"
#include "llm_search/width_harm.h"

namespace lutra::llm {

/// What running a plan costs. Threads call it at once.
using PlanCost = std::function<double(const WidthPlan&)>;

struct WidthRung {
  WidthPlan plan;
  double harm = 0;
};

/// The plans that no other beats in both cost and harm, cheapest first, and last of all 8 bits
/// throughout. Layers must be alike, and their costs must add.
std::vector<WidthRung> width_ladder(int layers, const std::map<MatrixId, ByWidth>& harm,
                                    const PlanCost& cost, const Parallel& parallel);

}  // namespace lutra::llm
