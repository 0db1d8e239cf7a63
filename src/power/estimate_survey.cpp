#include "power/estimate_survey.h"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.h"
#include "circuit/generators.h"
#include "circuit/varied_multipliers.h"
#include "power/least_squares.h"
#include "power/power_estimator.h"

namespace lutra {
namespace {

/// Ranks, doubled and centred on 0.
std::vector<double> centred_ranks(const std::vector<double>& values) {
  std::vector<double> ranks(values.size());
  std::ranges::transform(values, ranks.begin(), [&](double value) {
    return std::ranges::count_if(values, [&](double other) { return other < value; }) -
           std::ranges::count_if(values, [&](double other) { return other > value; });
  });
  return ranks;
}

/// The best of several rounds, which leaves out what other processes take.
double estimates_per_second(const PowerEstimator& estimator, const Operands& operands) {
  constexpr int kCalls = 100;
  double best = 0;
  for (int round = 0; round < 10; ++round) {
    const Stopwatch stopwatch;
    for (int call = 0; call < kCalls; ++call) estimator.power_ratio(generate_netlist({operands}));
    best = std::max(best, kCalls / stopwatch.seconds());
  }
  return best;
}

}  // namespace

double spearman_correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const std::vector<double> a_ranks = centred_ranks(a);
  const std::vector<double> b_ranks = centred_ranks(b);
  return dot(a_ranks, b_ranks) / std::sqrt(dot(a_ranks, a_ranks) * dot(b_ranks, b_ranks));
}

EstimateSurvey survey_estimator(const PowerMeter& meter, const SurveyParams& params) {
  const PowerEstimator estimator(meter);
  std::vector<double> estimated;
  std::vector<double> measured;
  std::vector<double> small_estimated;
  std::vector<double> small_measured;
  std::vector<double> small_errors;
  for (const Netlist& circuit : varied_multipliers(params.circuits, params.seed)) {
    estimated.push_back(estimator.power_ratio(circuit));
    measured.push_back(meter.measure(circuit, Orderings{params.orderings}).power_ratio.mean);
    if (measured.size() % 2 == 0) continue;
    small_estimated.push_back(estimated.back());
    small_measured.push_back(measured.back());
    small_errors.push_back(estimated.back() / measured.back() - 1);
  }
  const Stopwatch stopwatch;
  meter.measure(generate_netlist());
  const double measurement_seconds = stopwatch.seconds();
  const Figure error = figure_of(small_errors);
  return {spearman_correlation(estimated, measured),
          spearman_correlation(small_estimated, small_measured),
          error.mean,
          error.spread,
          estimates_per_second(estimator, {8, 8}),
          estimates_per_second(estimator, {4, 5}),
          1 / measurement_seconds};
}

}  // namespace lutra
