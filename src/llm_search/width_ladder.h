#pragma once

#include <functional>

#include "llm/width_plan.h"
#include "llm_search/width_harm.h"

namespace lutra::llm {

/// What running a plan costs. Threads call it at once.
using PlanCost = std::function<double(const WidthPlan&)>;

/// The plan with the least cost plus priced harm at each price of harm, cheapest first, and last of
/// all 8 bits throughout. Layers must be alike, and their costs must add.
std::vector<WidthPlan> width_ladder(int layers, const std::map<MatrixId, ByWidth>& harm,
                                    const PlanCost& cost, const Parallel& parallel);

}  // namespace lutra::llm
