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

double harm_of(const WidthPlan& plan, const std::map<MatrixId, ByWidth>& harm) {
  double sum = 0;
  for (const auto& [id, by_width] : harm) sum += by_width[plan.at(id)];
  return sum;
}

/// Gives the stage the choice with the least cost plus priced harm, and returns that cost.
double choose(const std::vector<StageChoice>& choices, int layer,
              const std::map<MatrixId, ByWidth>& harm, double price, WidthPlan& plan) {
  const auto bill = [&](const StageChoice& choice) {
    double sum = choice.cost;
    for (const auto& [role, bits] : choice.bits) sum += price * harm.at({layer, role})[bits];
    return sum;
  };
  const StageChoice& best = *std::ranges::min_element(choices, {}, bill);
  for (const auto& [role, bits] : best.bits) plan[{layer, role}] = bits;
  return best.cost;
}

}  // namespace

std::vector<WidthRung> width_ladder(int layers, const std::map<MatrixId, ByWidth>& harm,
                                    const PlanCost& cost, const Parallel& parallel) {
  constexpr int kPrices = 400;
  std::map<Role, std::vector<StageChoice>> choices;
  for (const Stage& stage : stages()) {
    choices[stage.front()] = priced_choices(stage, layers, cost, parallel);
  }
  // One bit of the output matrix is so large a step that a price alone would skip good plans.
  const std::vector<StageChoice> outputs = choices.extract(Role::kOutput).mapped();
  const double unit = cost(uniform_plan(layers, kMiddleBits));
  // An embedding of its own is only looked up, so width costs it next to nothing.
  const WidthPlan widest = uniform_plan(layers, kMaxCodeBits);
  std::multimap<double, WidthRung> by_cost;
  for (int step = 0; step < kPrices; ++step) {
    const double price = unit * 0.01 * std::pow(1e5, 1.0 * step / kPrices);
    WidthPlan plan = widest;
    double sum = 0;
    for (int layer = 0; layer < layers; ++layer) {
      for (const auto& [role, stage] : choices) sum += choose(stage, layer, harm, price, plan);
    }
    for (const StageChoice& output : outputs) {
      plan[kOutputId] = output.bits.at(Role::kOutput);
      by_cost.insert({sum + output.cost, {plan, harm_of(plan, harm)}});
    }
  }
  std::vector<WidthRung> ladder;
  for (auto& [sum, rung] : by_cost) {
    if (ladder.empty() || rung.harm < 0.99 * ladder.back().harm) ladder.push_back(std::move(rung));
  }
  ladder.push_back({widest, harm_of(widest, harm)});
  return ladder;
}

}  // namespace lutra::llm
