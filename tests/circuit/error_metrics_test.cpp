#include "circuit/error_metrics.h"

#include "circuit/generators.h"
#include "support/support.h"

namespace lutra {
namespace {

Multiplier two_wrong_products() {
  ProductTable table = exact_table({2, 2});
  table.at(3, 3) = 7;
  table.at(0, 1) = 4;
  return multiplier_from_table("", table);
}

TEST(ErrorMetrics, FollowTheirDefinitions) {
  const ErrorMetrics metrics = error_metrics(two_wrong_products());
  EXPECT_DOUBLE_EQ(metrics.error_rate, 2 / 16.0);
  EXPECT_DOUBLE_EQ(metrics.mean_error, 2 / 16.0);
  EXPECT_DOUBLE_EQ(metrics.mae, 6 / 16.0);
  EXPECT_DOUBLE_EQ(metrics.nmed, 6 / 16.0 / 15);
  EXPECT_DOUBLE_EQ(metrics.mse, 20 / 16.0);
  EXPECT_DOUBLE_EQ(metrics.mred, 2 / 9.0 / 9);
  EXPECT_EQ(metrics.max_error, 4);
  EXPECT_FALSE(metrics.intervals);
}

TEST(ErrorMetrics, WeighInputsByADistribution) {
  const ErrorMetrics metrics = error_metrics(two_wrong_products(), {{{0, 1, 0, 3}, {}}});
  EXPECT_DOUBLE_EQ(metrics.mean_error, -2 * 0.75 * 0.25);
  EXPECT_EQ(metrics.max_error, 2);
  EXPECT_THAT([] { error_metrics(two_wrong_products(), {{{1, 1}, {}}}); },
              test::refuses("2 weight codes"));
}

TEST(ErrorMetrics, SampledIntervalsCoverTheTruthNineteenTimesInTwenty) {
  const Multiplier multiplier = generate_multiplier({.operands = {6, 6, true}, .truncate = 5});
  const ErrorMetrics truth = error_metrics(multiplier);
  int covered = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const ErrorMetrics sample =
        error_metrics(multiplier, {.exhaustive_bits = 0, .samples = 1000, .seed = seed});
    const SamplingIntervals half = sample.intervals.value_or(SamplingIntervals{});
    covered += std::abs(sample.mae - truth.mae) <= half.mae ? 1 : 0;
    covered += std::abs(sample.mse - truth.mse) <= half.mse ? 1 : 0;
  }
  EXPECT_NEAR(covered / 400.0, 0.95, 0.035);
}

}  // namespace
}  // namespace lutra
