#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "circuit/multiplier.h"

namespace lutra {

/// How often each code of two independent operands occurs, in any unit. Empty means uniform.
struct OperandDistribution {
  std::vector<double> weights;
  std::vector<double> activations;
};

/// Throws InputError unless it has a usable frequency for each code.
void check_distribution(const OperandDistribution& distribution, const Operands& operands);

struct MetricsParams {
  OperandDistribution distribution;
  int exhaustive_bits = 24;  ///< Above this many input bits, inputs are sampled.
  std::int64_t samples = std::int64_t{1} << 22;
  std::uint64_t seed = 1;
};

/// Half-widths of the 95% confidence intervals of sampled metrics.
struct SamplingIntervals {
  double error_rate = 0;
  double nmed = 0;
  double mean_error = 0;
  double mae = 0;
  double mse = 0;
};

/// An error is the multiplier's product less the exact one.
struct ErrorMetrics {
  double error_rate = 0;  ///< A fraction.
  double nmed = 0;        ///< `mae` over 2^(weight bits + activation bits) - 1.
  double mean_error = 0;
  double mae = 0;
  double mse = 0;
  double mred = 0;             ///< Mean of |error / exact|, over the non-zero exact products.
  std::int64_t max_error = 0;  ///< Over the inputs that occur; a lower bound if they were sampled.
  std::int64_t inputs = 0;     ///< How many were tried.
  std::optional<SamplingIntervals> intervals;  ///< Set if the inputs were sampled.
};

/// Throws InputError if the distribution does not fit the operands.
ErrorMetrics error_metrics(const Multiplier& multiplier, const MetricsParams& params = {});

}  // namespace lutra
