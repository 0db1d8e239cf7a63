#pragma once

#include <cstdint>
#include <vector>

#include "power/power_meter.h"

namespace lutra {

struct SurveyParams {
  int circuits = 200;  ///< From varied_multipliers: half small, half of 7 or 8 bits.
  int orderings = 2;   ///< For each circuit in the full flow.
  std::uint64_t seed = 1;
};

/// How the fast estimate compares with the full flow.
struct EstimateSurvey {
  double spearman = 0;        ///< Rank correlation over all the circuits.
  double small_spearman = 0;  ///< Over the small half.
  double small_bias = 0;      ///< Mean of estimated over measured power ratio, less 1.
  double small_scatter = 0;   ///< Its standard deviation.
  // On one thread, building the netlist included.
  double estimates_per_second = 0;        ///< Of the exact 8x8 Dadda multiplier.
  double small_estimates_per_second = 0;  ///< Of the exact 4x5 one.
  double measurements_per_second =
      0;  ///< The full flow on the 8x8, with the meter's threads and orderings.
};

EstimateSurvey survey_estimator(const PowerMeter& meter, const SurveyParams& params = {});

/// Equal values share their mean rank.
double spearman_correlation(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace lutra
