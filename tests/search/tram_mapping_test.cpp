#include "search/tram_mapping.h"

#include <cmath>

#include "search/tram_model.h"
#include "support/support.h"

namespace lutra {
namespace {

constexpr std::array kPublishedTheta{1.0, 1.0, 1.0, 1.0, 0.174248, 0.199563, 0.194773, 0.147112};

double y_by_formula(std::span<const double> theta, int w, int x) {
  double y = w * x;
  for (int c = 0; c < std::ssize(theta); ++c) {
    for (int i = 0; i <= c; ++i) y -= theta[c] * (1 << c) * ((w >> i) & (x >> (c - i)) & 1);
  }
  return y;
}

TEST(TramModel, HasThePublishedColumnCosts) {
  const std::vector<double> costs = column_costs({8, 8});
  const std::vector<double> published{1, 3.822, 9.292, 14.762, 20.232, 25.702, 31.172, 36.642};
  EXPECT_THAT(std::vector(costs.begin(), costs.begin() + 8),
              testing::Pointwise(testing::DoubleNear(1e-9), published));
  EXPECT_NEAR(model_power({8, 8}, std::array{1.0, 0.5}), 1 - 2.911 / 293.136, 1e-9);
}

TEST(TramModel, TargetFollowsTheFormula) {
  const std::array theta{0.9, 0.0, 0.31, 1.0, 0.57};
  const std::vector<double> target = target_products({3, 5}, theta);
  const ProductTable rounded = target_table({3, 5}, theta);
  for (int at = 0; at < 256; ++at) {
    ASSERT_NEAR(target[at], y_by_formula(theta, at / 32, at % 32), 1e-9);
    ASSERT_LE(std::abs(rounded.products[at] - target[at]), 0.5);
  }
}

TEST(TramMapping, ComesAsCloseAsThePublishedMapperOnEveryTree) {
  for (const Tree tree : {Tree::kArray, Tree::kWallace, Tree::kDadda}) {
    const ThetaMapping mapping = map_theta({8, 8}, kPublishedTheta, tree);
    EXPECT_NEAR(mapping.exact_mse, 9414.0, 0.05);
    EXPECT_LE(mapping.mse_to_target, 772.7);
  }
}

TEST(TramMapping, ReportsTheDistanceOfTheCircuitThatItReturns) {
  const std::array theta{0.8, 1.0, 0.0, 0.4, 0.6, 0.3};
  const ThetaMapping mapping = map_theta({4, 6}, theta);
  const ProductTable table = mapping.multiplier.table();
  double sum = 0;
  for (int at = 0; at < 1024; ++at) {
    sum += std::pow(table.products[at] - y_by_formula(theta, at / 64, at % 64), 2);
  }
  EXPECT_NEAR(mapping.mse_to_target, sum / 1024, 1e-6);
  EXPECT_LT(mapping.mse_to_target, mapping.exact_mse / 2);
}

TEST(TramMapping, WholeThetasMapWithoutError) {
  EXPECT_EQ(map_theta({5, 4}, std::array{1.0, 0.0, 1.0}).mse_to_target, 0);
  EXPECT_EQ(map_theta({2, 2}, std::array{0.0}).multiplier.table(), exact_table({2, 2}));
}

TEST(TramMapping, RefusesAThetaThatDoesNotFit) {
  EXPECT_THAT([] { map_theta({8, 8}, std::array{1.5}); }, test::refuses("1.5", "from 0 to 1"));
  EXPECT_THAT([] { map_theta({2, 2}, kPublishedTheta); }, test::refuses("8 values", "4 columns"));
}

}  // namespace
}  // namespace lutra
