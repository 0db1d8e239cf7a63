#include <random>

#include "circuit/generators.h"
#include "power/estimate_survey.h"
#include "power/oracles.h"
#include "power/part_costs.h"
#include "power/power_estimator.h"

namespace lutra {
namespace {

TEST(PowerEstimator, RanksCircuitsAsTheFullFlowDoes) {
  const EstimateSurvey survey =
      survey_estimator(test::quick_meter(), {.circuits = 40, .orderings = 1});
  EXPECT_GE(survey.spearman, 0.95);
  EXPECT_GE(survey.small_spearman, 0.95);
  EXPECT_LT(std::abs(survey.small_bias), 0.15);
}

TEST(PowerEstimator, FollowsAStreamAsTheFullFlowDoes) {
  const PowerMeter& meter = test::quick_meter();
  const Netlist netlist = generate_netlist({{5, 5}});
  std::vector<std::int64_t> patterns(1024);
  std::mt19937 random(1);
  for (std::int64_t& pattern : patterns) pattern = 21 << 5 | (random() & 7);
  const Stimulus quiet = Stimulus().add_port(10, changes_along(patterns));
  const Mappings mappings = meter.map(netlist);
  const double measured = meter.measure(mappings, quiet).power_uw.mean;
  EXPECT_LT(measured, meter.measure(mappings).power_uw.mean / 2);
  EXPECT_NEAR(PowerEstimator(meter).power_uw(netlist, quiet) / measured, 1, 0.3);
}

TEST(PowerMeter, ScalesWithTheClockAndGrowsWithTheLoad) {
  const Netlist netlist = generate_netlist({{3, 3}});
  const auto report = [&](double clock_mhz, double load_ff) {
    return PowerMeter({{}, clock_mhz, load_ff, {1}}, thread_pool(1), netlist).measure(netlist);
  };
  const PowerReport plain = report(100, 1);
  EXPECT_DOUBLE_EQ(plain.power_ratio.mean, 1);
  EXPECT_NEAR(report(300, 1).power_uw.mean - plain.leakage_uw,
              3 * (plain.switching_uw + plain.internal_uw), 1e-9);
  const PowerReport loaded = report(100, 5);
  EXPECT_GT(loaded.switching_uw, plain.switching_uw);
  EXPECT_GT(loaded.delay_ps.mean, plain.delay_ps.mean);
}

TEST(PartCosts, AreNearThePublishedOnes) {
  const PartCosts costs = characterise_parts(test::quick_meter());
  EXPECT_NEAR(costs.half_adder / PartCosts{}.half_adder, 1, 0.3);
  EXPECT_NEAR(costs.full_adder / PartCosts{}.full_adder, 1, 0.3);
}

TEST(Spearman, SharesRanksAmongTies) {
  EXPECT_DOUBLE_EQ(spearman_correlation({1, 5, 9}, {30, 20, 1}), -1);
  EXPECT_NEAR(spearman_correlation({1, 2, 2, 4}, {1, 2, 3, 4}), 0.948683, 1e-6);
}

}  // namespace
}  // namespace lutra
