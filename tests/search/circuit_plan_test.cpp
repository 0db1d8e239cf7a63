#include "search/circuit_plan.h"

#include <numeric>
#include <random>

#include "circuit/simulation.h"
#include "search/annealing.h"
#include "search/grid.h"
#include "search/ladder.h"
#include "support/support.h"

namespace lutra::test {
namespace {

ProductTable table_of(const CircuitPlan& plan) {
  return tabulate(build_circuit(plan), plan.operands());
}

/// Normal weights and rectified normal activations.
LayerProfile typical_profile(double sensitivity) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  LayerProfile profile{.sensitivity = sensitivity};
  for (int i = 0; i < 4096; ++i) {
    profile.weights.push_back(normal(random));
    profile.activations.push_back(std::max(0.0F, normal(random)) / 0.584F);
  }
  return profile;
}

NoiseModel typical_model() {
  return {std::vector{typical_profile(1)}, std::vector<std::size_t>{0}};
}

}  // namespace

TEST(CircuitPlan, ABinaryPlanIsTheExactMultiplier) {
  for (const Operands operands : {Operands{4, 5}, Operands{8, 3}, Operands{5, 4, true}}) {
    EXPECT_EQ(table_of(binary_plan(operands)), exact_table(operands));
  }
}

TEST(CircuitPlan, RecodedRowsMultiplyByTheirDigitsButForAConstant) {
  const CircuitPlan plan{
      .activation_bits = 5, .rows = {{2, {0, 1, -1, 2}}, {2, {0, 4, -8, 16}}}, .sign_bit = true};
  const ProductTable table = table_of(plan);
  for (int w = 0; w < 32; ++w) {
    const int value =
        (plan.rows[0].digits[w & 3] + plan.rows[1].digits[w >> 2 & 3]) * (w < 16 ? 1 : -1);
    for (int x = 0; x < 32; ++x) ASSERT_EQ(table.at(w, x) - table.at(w, 0), value * x) << w;
  }
}

TEST(CircuitPlan, DropsSingleDotsAndReplacesAdders) {
  CircuitPlan plan = binary_plan({3, 3});
  plan.dropped[2] = 0b010;
  const ProductTable table = table_of(plan);
  for (int w = 0; w < 8; ++w) {
    for (int x = 0; x < 8; ++x) ASSERT_EQ(table.at(w, x), w * x - ((w & x & 2) != 0 ? 4 : 0));
  }
  plan = binary_plan({2, 2});
  plan.replacements[1][0] = {SumRule::kOr, CarryRule::kZero};
  ProductTable wanted = exact_table({2, 2});
  wanted.at(3, 3) = 7;
  EXPECT_EQ(table_of(plan), wanted);
  EXPECT_EQ(describe(plan), "2x2, 1 of 2 adders replaced");
}

TEST(Grid, CoversUniformValuesAndClipsRareOnes) {
  std::vector<float> levels(16);
  std::iota(levels.begin(), levels.end(), 0);
  std::vector<float> values;
  for (int i = -500; i <= 1000; ++i) values.push_back(i / 100.0F);
  const Grid grid = fit_grid(values, {}, levels, false);
  EXPECT_NEAR(grid.scale, 1, 0.07);
  EXPECT_EQ(grid.zero, 5);
  values.assign(100000, 0);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i / 1e5F;
  values.push_back(4);
  EXPECT_LT(fit_activation_grid(values, 0, 16).scale, 1.5 / 15);
}

TEST(NoiseModel, FindsLevelsAndSkipsCodesThatRepeatOne) {
  const CircuitPlan plan{.activation_bits = 4, .rows = {{2, {0, 1, 2, 4}}}, .sign_bit = true};
  std::vector<float> values;
  for (const WeightLevel& level : typical_model().analyse(table_of(plan)).levels) {
    values.push_back(level.value);
  }
  EXPECT_THAT(values, testing::ElementsAre(-4, -2, -1, 0, 1, 2, 4));
}

TEST(NoiseModel, RanksWidthsTruncationAndTheSharedTerm) {
  const NoiseModel model = typical_model();
  const auto noise = [&](const CircuitPlan& plan) {
    return model.analyse(fit_arithmetic(plan, model).corrected_table()).noise;
  };
  EXPECT_NEAR(noise(binary_plan({5, 5})) / noise(binary_plan({6, 6})), 3.4, 0.6);
  CircuitPlan truncated = binary_plan({8, 8});
  truncated.drop_columns(8);
  const double uncorrected = noise(truncated);
  truncated.shared_term = true;
  EXPECT_LT(noise(truncated), uncorrected / 5);
  EXPECT_GT(noise(truncated), 2 * noise(binary_plan({8, 8})));
}

TEST(Annealer, BeatsTheExactMultiplierAtItsNoiseAndKeepsToItsSpace) {
  const NoiseModel model = typical_model();
  const PowerMeter meter({}, thread_pool(1));
  const PowerEstimator estimator(meter);
  const CircuitPlan exact = binary_plan({5, 5});
  const Annealer free(model, estimator, {}, Dataflow::kWeightStationary, 0.02);
  const ScoredPlan start = free.score(exact);
  EXPECT_LT(free.anneal(exact, {.noise_limit = start.noise}).cost, start.cost);
  const ScoredPlan found =
      free.anneal(Annealer::best_start(free.starting_points(thread_pool(2)).back(), start.noise),
                  {.noise_limit = start.noise});
  EXPECT_LT(found.cost, 0.9 * start.cost);
  EXPECT_LT(found.noise, 1.1 * start.noise);

  const Annealer pinned(model, estimator, {Operands{5, 5}, false, false},
                        Dataflow::kOutputStationary, 0.02);
  const CircuitPlan plan =
      pinned.anneal(exact, {.noise_limit = 3 * start.noise, .steps = 500}).plan;
  EXPECT_EQ(plan.operands(), (Operands{5, 5}));
  EXPECT_TRUE(plan.is_binary());
  EXPECT_NE(plan, exact);
}

TEST(CircuitPool, GivesSensitiveLayersMoreAndRespectsTheCircuitLimit) {
  const std::vector profiles = {typical_profile(50), typical_profile(30), typical_profile(1),
                                typical_profile(0.03)};
  const NoiseModel model = typical_model();
  const PowerMeter meter({.orderings = {1}}, thread_pool(2));
  CircuitPool pool(
      {{"small", 10, 16, 9}, {"a", 1000, 16, 9}, {"b", 1000, 16, 9}, {"c", 1000, 16, 9}}, profiles,
      model, meter, {});
  pool.add({exact_arithmetic({2, 3}), exact_arithmetic({4, 4}), exact_arithmetic({5, 6})});
  for (const std::size_t limit : {1, 2, 3}) {
    const std::vector<Rung> ladder = pool.ladder(limit);
    EXPECT_TRUE(std::ranges::is_sorted(ladder, {}, &Rung::cost));
    EXPECT_TRUE(std::ranges::is_sorted(ladder, std::greater(), &Rung::noise));
    std::size_t most = 0;
    for (const Rung& rung : ladder) {
      const Assignment& assignment = rung.assignment;
      most = std::max(most, assignment.circuits.size());
      EXPECT_GE(assignment.of_layer(1).operands().total_bits(),
                assignment.of_layer(3).operands().total_bits());
      EXPECT_NE(assignment.by_layer[1], Assignment::kExact);
    }
    EXPECT_EQ(most, limit);
    EXPECT_EQ(ladder.back().assignment.by_layer[0], Assignment::kExact);
  }
}

}  // namespace lutra::test
