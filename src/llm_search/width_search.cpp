#include "llm_search/width_search.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "llm_search/width_ladder.h"
#include "search/budget.h"

namespace lutra::llm {
namespace {

/// A model whose matrices change width, as quantize_model would write them.
class WidthModel {
 public:
  WidthModel(const ModelFile& file, const WidthSearchParams& params)
      : parallel_(params.parallel),
        model_(file, parallel_),
        importance_(
            importance_of(measure_own_inputs(model_, params.seed, parallel_, params.progress))) {}

  const Model& model() const { return model_; }
  const Importance& importance() const { return importance_; }

  /// The original matrices are gone after this.
  const Model& follow(const WidthPlan& plan) {
    for (const MatrixId id : model_.config().matrices()) {
      if (std::exchange(widths_[id], plan.at(id)) == plan.at(id)) continue;
      model_.linears.at(id).weights =
          quantize_matrix(model_.file, id, plan.at(id), importance_, parallel_);
    }
    return model_;
  }

 private:
  Parallel parallel_;
  Model model_;
  Importance importance_;
  WidthPlan widths_;
};

class WidthSearch {
 public:
  WidthSearch(const ModelFile& file, const TextSplit& text, const csram::DesignPoint& point,
              const WidthSearchParams& params)
      : config_(file.config()),
        point_(point),
        params_(params),
        model_(file, params),
        validation_(model_.model(), text.validation, {.parallel = params.parallel}),
        held_out_(model_.model(), text.held_out, {.parallel = params.parallel}),
        harm_(estimate_harm(model_.model(), text.calibration, model_.importance(), params.seed,
                            params.parallel, params.progress)) {}

  WidthSearchResult run() {
    const std::vector<WidthRung> ladder = width_ladder(
        config_.layers, harm_, [&](const WidthPlan& plan) { return cost_of(simulated(plan)); },
        params_.parallel);
    const std::size_t found = cheapest_within_budget(ladder);
    WidthSearchResult result{held_out_.original().perplexity,
                             scored("plan", ladder[std::min(found, ladder.size() - 1)].plan),
                             found < ladder.size()};
    compare_with_uniform(result);
    return result;
  }

 private:
  /// Each trial corrects the scale of the estimates for the next. Gives the size if no rung fits.
  std::size_t cheapest_within_budget(const std::vector<WidthRung>& ladder) {
    constexpr int kTrials = 4;
    const double tokens = held_out_.original().answers.size();
    const DropForecast forecast(tokens, tokens);
    double affordable = params_.max_drop / 100;
    std::size_t low = 0;
    std::size_t high = ladder.size();
    for (int trial = 0; low < high && (trial < kTrials || high == ladder.size()); ++trial) {
      params_.progress("try plans", trial, std::max(kTrials, trial + 1), "");
      std::size_t rung = trial < kTrials ? low : std::midpoint(low, high);
      while (rung + 1 < high && ladder[rung].harm > affordable) ++rung;
      const double rise =
          forecast.bound(validation_.score(model_.follow(ladder[rung].plan)).validation());
      affordable = ladder[rung].harm * params_.max_drop / rise;
      if (rise <= params_.max_drop) {
        high = rung;
      } else {
        low = rung + 1;
      }
    }
    params_.progress("try plans", kTrials, kTrials, "");
    return high;
  }

  ScoredWidths simulated(const WidthPlan& plan) const {
    csram::Workload workload = point_.workload;
    workload.set_bits(plan);
    const csram::Phase phase = csram::simulate(workload, point_.machine, point_.scenario);
    return {"",
            plan,
            {},
            workload.mean_bits(),
            phase.tokens_per_second,
            phase.joules_per_token.total().value};
  }

  double cost_of(const ScoredWidths& widths) const {
    return params_.goal == PlanGoal::kSpeed ? 1 / widths.tokens_per_second
                                            : widths.joules_per_token;
  }

  ScoredWidths scored(const std::string& name, const WidthPlan& plan) {
    params_.progress("score " + name, 0, 1, "");
    ScoredWidths widths = simulated(plan);
    widths.name = name;
    widths.score = held_out_.score(model_.follow(plan));
    return widths;
  }

  void compare_with_uniform(WidthSearchResult& result) {
    const ScoredWidths& best = result.best;
    for (int bits = best.mean_bits; bits <= kMaxCodeBits; ++bits) {
      const WidthPlan usual = uniform_plan(config_.layers, bits);
      WidthPlan strict = usual;
      strict[kOutputId] = bits;
      if (strict != usual)
        result.uniform.push_back(scored(fmt::format("{} bits, output too", bits), strict));
      result.uniform.push_back(scored(fmt::format("--bits {}", bits), usual));
      if (result.uniform.back().score.perplexity <= best.score.perplexity) break;
    }
    for (const ScoredWidths& uniform : result.uniform) {
      // A width that is not clearly worse counts as just as good.
      if (uniform.score.rise.low > best.score.rise.points) continue;
      result.gain = std::min(result.gain.value_or(INFINITY), cost_of(uniform) / cost_of(best));
    }
    // Each bit cuts the rise by about the same factor, so the curve is straight in its logarithm.
    const auto level = [](const ScoredWidths& widths) {
      return std::log(widths.score.rise.points);
    };
    for (const ScoredWidths& worse : result.uniform) {
      for (const ScoredWidths& better : result.uniform) {
        const bool brackets = level(worse) > level(best) && level(best) >= level(better);
        if (!brackets) continue;
        const double share = (level(worse) - level(best)) / (level(worse) - level(better));
        const double gain = std::lerp(cost_of(worse), cost_of(better), share) / cost_of(best);
        result.interpolated_gain = std::min(result.interpolated_gain.value_or(INFINITY), gain);
      }
    }
  }

  const ModelConfig& config_;
  const csram::DesignPoint& point_;
  const WidthSearchParams& params_;
  WidthModel model_;
  Yardstick validation_;
  Yardstick held_out_;
  std::map<MatrixId, ByWidth> harm_;
};

}  // namespace

WidthSearchResult search_widths(const ModelFile& file, const TextSplit& text,
                                const csram::DesignPoint& point, const WidthSearchParams& params) {
  return WidthSearch(file, text, point, params).run();
}

}  // namespace lutra::llm
