#include "llm_search/width_ladder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "llm_search/stages.h"

namespace lutra::llm {
namespace {

/// The other matrices' width while one stage is priced.
constexpr int kMiddleBits = 5;

/// Widths for the matrices of one stage, and their cost in one layer, up to a constant.
struct StageChoice {
  std::map<Role, int> bits;
  double cost = 0;
};

/// A stage's matrices run side by side, so that their costs do not add: every mix is priced.
std::vector<StageChoice> priced_choices(const Stage& stage, int layers, const PlanCost& cost,
                                        const Parallel& parallel) {
  std::vector<StageChoice> choices(1);
  for (const Role role : stage) {
    for (StageChoice choice : std::exchange(choices, {})) {
      for (int bits = kMinCodeBits; bits <= kMaxCodeBits; ++bits) {
        choice.bits[role] = bits;
        choices.push_back(choice);
      }
    }
  }
  parallel.for_each(choices.size(), [&](std::int64_t index) {
    StageChoice& choice = choices[index];
    WidthPlan plan = uniform_plan(layers, kMiddleBits);
    for (auto& [id, bits] : plan) {
      if (choice.bits.contains(id.role)) bits = choice.bits[id.role];
    }
    choice.cost = cost(plan) / (stage.front() == Role::kOutput ? 1 : layers);
  });
  return choices;
}

}  // namespace

std::vector<WidthPlan> width_ladder(int layers, const std::map<MatrixId, ByWidth>& harm,
                                    const PlanCost& cost, const Parallel& parallel) {
  constexpr int kPrices = 250;
  std::map<Role, std::vector<StageChoice>> choices;
  for (const Stage& stage : stages()) {
    choices[stage.front()] = priced_choices(stage, layers, cost, parallel);
  }
  const double unit = cost(uniform_plan(layers, kMiddleBits));
  std::vector<WidthPlan> plans;
  for (int step = 0; step < kPrices; ++step) {
    const double price = unit * 0.01 * std::pow(1e5, 1.0 * step / kPrices);
    // An embedding of its own is only looked up, so width costs it next to nothing.
    WidthPlan plan = uniform_plan(layers, kMaxCodeBits);
    for (const auto& entry : harm) {
      const MatrixId id = entry.first;
      if (!choices.contains(id.role)) continue;
      const auto bill = [&](const StageChoice& choice) {
        double sum = choice.cost;
        for (const auto& [role, bits] : choice.bits) sum += price * harm.at({id.layer, role})[bits];
        return sum;
      };
      for (const auto& [role, bits] : std::ranges::min_element(choices[id.role], {}, bill)->bits) {
        plan[{id.layer, role}] = bits;
      }
    }
    if (plans.empty() || plan != plans.back()) plans.push_back(std::move(plan));
  }
  plans.push_back(uniform_plan(layers, kMaxCodeBits));
  return plans;
}

}  // namespace lutra::llm
