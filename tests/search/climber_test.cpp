#include "search/climber.h"

#include <cmath>

#include "search/accuracy.h"
#include "support/support.h"

namespace lutra::test {
namespace {

/// A model whose drop is a known function of its rung, which `by_layer` carries.
struct KnownModel : FittedModel {
  double drop = 0;
  double luck = 0;

  Validation validate() override { return {drop + luck, drop, 0.02}; }
  TrainingCurve train(const std::string& stage, int /*epochs*/, bool /*is_last*/) override {
    drop /= 2;
    return {stage};
  }
  std::vector<LayerProfile> profile() override { return {}; }
  void change(const Assignment& /*assignment*/) override {}
  std::vector<std::uint8_t> answers() override { throw std::logic_error("saw the test answers"); }
  Hardware hardware() override { return {}; }
  void store(const std::filesystem::path& /*folder*/) override {}
};

struct KnownEvaluator : Evaluator {
  double luck = 0;

  static double drop_of(int rung) { return 8 * std::pow(0.8, rung); }
  std::shared_ptr<FittedModel> fit(const Assignment& assignment) const override {
    const auto model = std::make_shared<KnownModel>();
    model->drop = drop_of(assignment.by_layer[0]);
    model->luck = luck;
    return model;
  }
  std::vector<LayerInfo> layers() const override { return {}; }
  std::vector<std::uint8_t> float_answers() const override {
    return std::vector<std::uint8_t>(10000);
  }
  std::vector<std::int64_t> held_out_examples() const override {
    return std::vector<std::int64_t>(5000);
  }

  Design best(const Budget& budget, bool trained = false) const {
    std::vector<Rung> ladder;
    for (int rung = 0; rung < 30; ++rung) {
      const double cost = 0.05 * std::pow(1.1, rung);
      // The modelled noise is wrong in scale and in slope, as a real one is.
      ladder.push_back({{{}, {rung}}, cost, cost, 7 * std::pow(drop_of(rung), 0.9)});
    }
    const auto train = [](Design& design) { design.curves = {design.model->train("", 1, true)}; };
    return Climber(*this, budget, trained ? train : Climber::Training(), [](const Design&) {})
        .climb("search", ladder)
        .front();
  }
};

int rung_of(const Design& design) {
  return design.assignment.by_layer[0];
}

}  // namespace

// The margin is 0.128, so a budget of 0.5 allows 0.372: rung 14 has 0.352, and rung 11 twice 0.344.
TEST(Climber, FindsTheCheapestRungThatKeepsTheMargin) {
  EXPECT_EQ(rung_of(KnownEvaluator().best({0.5})), 14);
  EXPECT_EQ(rung_of(KnownEvaluator().best({0.5}, true)), 11);
}

TEST(Climber, GoodLuckBuysNothingAndBadLuckCounts) {
  KnownEvaluator evaluator;
  evaluator.luck = -0.4;
  EXPECT_EQ(rung_of(evaluator.best({0.5})), 14);
  evaluator.luck = 0.3;
  const Design design = evaluator.best({0.5});
  EXPECT_TRUE(design.meets_budget);
  EXPECT_LE(KnownEvaluator::drop_of(rung_of(design)) + 0.3, 0.5);
}

TEST(Climber, ReturnsTheNearestWhenNothingMeetsTheBudget) {
  const Design accurate = KnownEvaluator().best({0.01});
  EXPECT_FALSE(accurate.meets_budget);
  EXPECT_EQ(rung_of(accurate), 29);
  const Design cheap = KnownEvaluator().best({.power_ratio = 0.01});
  EXPECT_FALSE(cheap.meets_budget);
  EXPECT_EQ(rung_of(cheap), 0);
}

TEST(Climber, APowerBudgetGetsTheMostAccurateRungWithinIt) {
  const Design design = KnownEvaluator().best({.power_ratio = 0.2});
  EXPECT_TRUE(design.meets_budget);
  EXPECT_EQ(rung_of(design), 14);
}

TEST(Accuracy, PairedIntervalRestsOnTheDisagreements) {
  std::vector<std::uint8_t> reference(1000, 1);
  std::vector<std::uint8_t> model = reference;
  std::fill_n(model.begin(), 30, 0);
  std::fill_n(reference.begin() + 30, 10, 0);
  const Drop drop = paired_drop(reference, model);
  EXPECT_DOUBLE_EQ(drop.points, 2);
  EXPECT_NEAR(drop.low, 0.75, 0.01);
  EXPECT_NEAR(drop.high, 3.24, 0.01);
  EXPECT_GT(paired_drop(model, model).high, 0);
}

}  // namespace lutra::test
