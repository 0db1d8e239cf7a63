#include "circuit/error_metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "base/error.h"

namespace lutra {
namespace {

constexpr std::int64_t kPatternsAtOnce = 4096;

/// Weighted sums of the error's powers.
struct ErrorSums {
  double mass = 0, wrong = 0, error = 0, absolute = 0, square = 0, fourth = 0;
  double relative = 0, nonzero_mass = 0;
  std::int64_t largest = 0;

  void add(std::int64_t product, std::int64_t exact, double share) {
    if (share == 0) return;
    const auto e = static_cast<double>(product - exact);
    mass += share;
    wrong += e != 0 ? share : 0;
    error += share * e;
    absolute += share * std::abs(e);
    square += share * e * e;
    fourth += share * e * e * e * e;
    largest = std::max(largest, std::abs(product - exact));
    if (exact == 0) return;
    nonzero_mass += share;
    relative += share * std::abs(e / static_cast<double>(exact));
  }
};

void check_frequencies(const std::vector<double>& given, int codes, const char* operand) {
  if (given.empty()) return;
  if (std::cmp_not_equal(given.size(), codes)) {
    throw InputError(fmt::format("the distribution has {} {} codes, but the multiplier has {}",
                                 given.size(), operand, codes));
  }
  const double total = std::reduce(given.begin(), given.end());
  if (std::ranges::min(given) < 0 || total <= 0 || !std::isfinite(total)) {
    throw InputError(
        fmt::format("{} frequencies must be finite, not negative, and not all zero", operand));
  }
}

}  // namespace

void check_distribution(const OperandDistribution& distribution, const Operands& operands) {
  check_frequencies(distribution.weights, operands.weight_codes(), "weight");
  check_frequencies(distribution.activations, operands.activation_codes(), "activation");
}

ErrorMetrics error_metrics(const Multiplier& multiplier, const MetricsParams& params) {
  const Operands& operands = multiplier.operands;
  check_distribution(params.distribution, operands);
  auto [weights, activations] = params.distribution;
  weights.resize(operands.weight_codes(), 1);
  activations.resize(operands.activation_codes(), 1);
  const bool sampled = operands.total_bits() > params.exhaustive_bits;
  const std::int64_t inputs = sampled ? params.samples : std::int64_t{1} << operands.total_bits();

  std::mt19937_64 random(params.seed);
  std::discrete_distribution<std::uint32_t> draw_weight(weights.begin(), weights.end());
  std::discrete_distribution<std::uint32_t> draw_activation(activations.begin(), activations.end());
  ErrorSums sums;
  std::vector<std::uint32_t> patterns;
  for (std::int64_t first = 0; first < inputs; first += kPatternsAtOnce) {
    patterns.resize(std::min(kPatternsAtOnce, inputs - first));
    if (sampled) {
      for (std::uint32_t& pattern : patterns) {
        pattern = draw_weight(random) << operands.activation_bits;
        pattern |= draw_activation(random);
      }
    } else {
      std::iota(patterns.begin(), patterns.end(), first);
    }
    const std::vector<std::int64_t> products = multiplier.products(patterns);
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      const int w = static_cast<int>(patterns[i] >> operands.activation_bits);
      const int x = static_cast<int>(patterns[i] & (operands.activation_codes() - 1));
      sums.add(products[i], std::int64_t{operands.weight_value(w)} * operands.activation_value(x),
               sampled ? 1 : weights[w] * activations[x]);
    }
  }

  const double full_scale = std::ldexp(1.0, operands.total_bits()) - 1;
  ErrorMetrics metrics{.error_rate = sums.wrong / sums.mass,
                       .nmed = sums.absolute / sums.mass / full_scale,
                       .mean_error = sums.error / sums.mass,
                       .mae = sums.absolute / sums.mass,
                       .mse = sums.square / sums.mass,
                       .mred = sums.nonzero_mass > 0 ? sums.relative / sums.nonzero_mass : 0,
                       .max_error = sums.largest,
                       .inputs = inputs};
  if (sampled) {
    const auto interval = [&](double mean, double mean_square) {
      return 1.96 * std::sqrt(std::max(0.0, mean_square - mean * mean) / sums.mass);
    };
    const double mae_interval = interval(metrics.mae, metrics.mse);
    metrics.intervals = {interval(metrics.error_rate, metrics.error_rate),
                         mae_interval / full_scale, interval(metrics.mean_error, metrics.mse),
                         mae_interval, interval(metrics.mse, sums.fourth / sums.mass)};
  }
  return metrics;
}

}  // namespace lutra
