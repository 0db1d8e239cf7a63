#include "search/noise_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "power/least_squares.h"
#include "search/grid.h"

namespace lutra {
namespace {

// Error feedback and training undo most of the error of rounding the weights.
constexpr double kWeightNoiseLeft = 0.14;
// Neighbouring activations are alike, so errors that depend on them alone add up in step.
constexpr double kCoherence = 8;
constexpr double kWeightRange = 8;  // Standard deviations either side.
constexpr int kStimulusSteps = 512;

/// Activation codes from the lowest value up are the table's with this bit flipped.
int sign_flip(const Operands& operands) {
  return operands.is_signed ? operands.activation_codes() / 2 : 0;
}

}  // namespace

/// For each weight code, the straight line through its products, and the variance left over.
struct NoiseModel::Lines {
  std::vector<float> slopes;
  std::vector<float> misfits;
  std::vector<float> errors;  ///< [weight code][activation code]: product less line.

  /// The codes worth using: those that no neighbour beats even at their own level.
  std::vector<WeightLevel> useful_levels(double activation_variance) const {
    std::vector<WeightLevel> all;
    all.reserve(slopes.size());
    // Levels in 64ths keep whole numbers whole, and equal ones equal.
    for (const float slope : slopes) all.emplace_back(all.size(), std::round(64 * slope) / 64);
    std::ranges::stable_sort(all, {}, &WeightLevel::value);
    const auto beats = [&](const WeightLevel& a, const WeightLevel& b) {
      const double gap = a.value - b.value;
      return gap * gap * activation_variance + misfits[a.code] <= misfits[b.code] + 1e-4;
    };
    std::vector<WeightLevel> useful;
    for (const WeightLevel& level : all) {
      if (!useful.empty() && beats(useful.back(), level)) continue;
      while (!useful.empty() && beats(level, useful.back())) useful.pop_back();
      useful.push_back(level);
    }
    return useful;
  }

  /// For each activation code, the mean error over the weights.
  std::vector<float> common_errors(const NoiseAnalysis& analysis) const {
    std::vector<float> common(errors.size() / slopes.size());
    for (std::size_t i = 0; i < analysis.levels.size(); ++i) {
      const float* row = &errors[analysis.levels[i].code * common.size()];
      const float share = analysis.level_shares[i];
#pragma omp simd
      for (std::size_t x = 0; x < common.size(); ++x) common[x] += share * row[x];
    }
    return common;
  }
};

NoiseModel::NoiseModel(std::span<const LayerProfile> profiles, std::span<const std::size_t> layers)
    : weight_moments_(kWeightBins + 1) {
  constexpr double kFloor = 1e-30;  // A dead layer still has operands.
  for (const std::size_t layer : layers) sensitivity_ += profiles[layer].sensitivity + kFloor;
  for (const std::size_t layer : layers) {
    const LayerProfile& profile = profiles[layer];
    const double share = (profile.sensitivity + kFloor) / sensitivity_;
    for (int bits = 2; bits <= 8; ++bits) add_activations(profile, share, bits);
    for (const double w : profile.weights) {
      const int bin = std::clamp<int>((w / kWeightRange + 1) / 2 * kWeightBins, 0, kWeightBins - 1);
      for (double term = share / profile.weights.size(); double& sum : weight_moments_[bin + 1]) {
        sum += term;
        term *= w;
      }
    }
  }
  for (int bin = 1; bin <= kWeightBins; ++bin) {
    for (int power = 0; power < 3; ++power) {
      weight_moments_[bin][power] += weight_moments_[bin - 1][power];
    }
  }
  for (Width& width : widths_) {
    for (int code = 0; const float share : width.shares) width.mean += share * code++;
    for (int code = 0; const float share : width.shares) {
      width.variance += share * std::pow(code++ - width.mean, 2);
    }
  }
}

void NoiseModel::add_activations(const LayerProfile& profile, double share, int bits) {
  const int codes = 1 << bits;
  const std::vector<float>& values = profile.activations;
  const Grid grid = fit_activation_grid(values, 0, codes);
  const auto code_of = [&](float value) {
    return std::clamp<int>(std::lrint(value / grid.scale) + grid.zero, 0, codes - 1);
  };
  Width& width = widths_[bits];
  // A trace of every code keeps the fits well posed.
  width.shares.resize(codes, 1e-5F / codes);
  for (const float value : values) {
    const double error = (code_of(value) - grid.zero) * grid.scale - value;
    width.shares[code_of(value)] += share / values.size();
    width.rounding += share / values.size() * error * error;
  }
  for (std::size_t i = 0; i < kStimulusSteps; ++i) {
    const std::size_t first = i * (values.size() / 2) / kStimulusSteps * 2;
    width.changes.push_back({code_of(values[first]), code_of(values[first + 1])});
  }
}

NoiseModel::Lines NoiseModel::fit_lines(const ProductTable& table) const {
  const Width& width = widths_[table.operands.activation_bits];
  const int codes = table.operands.activation_codes();
  const int flip = sign_flip(table.operands);
  const float* shares = width.shares.data();
  const auto centre = static_cast<float>(width.mean);
  Lines lines{.errors = std::vector<float>(table.products.size())};
  for (int w = 0; w < table.operands.weight_codes(); ++w) {
    float* row = &lines.errors[w * codes];
    // Taken from the first product, so that the sums are of small numbers.
    for (int x = 0; x < codes; ++x) row[x] = table.at(w, x ^ flip) - table.at(w, flip);
    float mean = 0;
    float slope = 0;
#pragma omp simd reduction(+ : mean, slope)
    for (int x = 0; x < codes; ++x) {
      mean += shares[x] * row[x];
      slope += shares[x] * row[x] * (x - centre);
    }
    slope /= width.variance;
    float misfit = 0;
#pragma omp simd reduction(+ : misfit)
    for (int x = 0; x < codes; ++x) {
      row[x] -= mean + slope * (x - centre);
      misfit += shares[x] * row[x] * row[x];
    }
    lines.slopes.push_back(slope);
    lines.misfits.push_back(misfit);
  }
  return lines;
}

std::pair<double, double> NoiseModel::place_weights(NoiseAnalysis& analysis, bool symmetric) const {
  const std::vector<WeightLevel>& levels = analysis.levels;
  analysis.level_shares.assign(levels.size(), 1);
  if (levels.size() < 2) return {1, 1};
  // Calls use(level, moments) with the weights that round to each level, at `step` a unit.
  const auto for_each_cell = [&](double zero, double step, const auto& use) {
    std::array<double, 3> below{};
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const double edge = i + 1 < levels.size()
                              ? ((levels[i].value + levels[i + 1].value) / 2 - zero) * step
                              : kWeightRange;
      const double bin = (edge / kWeightRange + 1) / 2 * kWeightBins + 0.5;
      const auto& upto = weight_moments_[std::clamp<int>(bin, 0, kWeightBins)];
      use(i, std::array{upto[0] - below[0], upto[1] - below[1], upto[2] - below[2]});
      below = upto;
    }
  };
  const double span = levels.back().value - levels.front().value;
  struct Placing {
    double error = std::numeric_limits<double>::infinity();
    double zero = 0;
    double step = 1;
  } best;
  for (const double centre :
       {levels.front().value + span / 2, 1.0 * levels[levels.size() / 2].value}) {
    const double zero = symmetric ? 0 : std::round(centre);
    for (const double covered : {3.0, 3.6, 4.3, 5.1, 6.0, 7.0, 8.2, 9.6, 11.5, 14.0}) {
      Placing placing{0, zero, covered / span};
      for_each_cell(zero, placing.step, [&](std::size_t i, const std::array<double, 3>& moments) {
        const double value = (levels[i].value - zero) * placing.step;
        placing.error += moments[2] - 2 * value * moments[1] + value * value * moments[0];
      });
      if (placing.error < best.error) best = placing;
    }
  }
  for_each_cell(best.zero, best.step, [&](std::size_t i, const std::array<double, 3>& moments) {
    analysis.level_shares[i] = moments[0];
  });
  return {best.error, 1 / (best.step * best.step)};
}

NoiseAnalysis NoiseModel::analyse(const ProductTable& table) const {
  const Width& width = widths_[table.operands.activation_bits];
  const Lines lines = fit_lines(table);
  NoiseAnalysis analysis{.levels = lines.useful_levels(width.variance)};
  const auto [weight_rounding, weight_variance] = place_weights(analysis, table.operands.is_signed);
  double error = 0;
  for (std::size_t i = 0; i < analysis.levels.size(); ++i) {
    error += analysis.level_shares[i] * lines.misfits[analysis.levels[i].code];
  }
  for (std::size_t x = 0; const float common : lines.common_errors(analysis)) {
    error += kCoherence * width.shares[x++] * common * common;
  }
  analysis.noise = sensitivity_ * (kWeightNoiseLeft * weight_rounding + width.rounding +
                                   error / (weight_variance * width.variance));
  return analysis;
}

std::vector<int> NoiseModel::fit_shared_term(const ProductTable& table) const {
  const int bits = table.operands.activation_bits;
  const Width& width = widths_[bits];
  const Lines lines = fit_lines(table);
  NoiseAnalysis analysis{.levels = lines.useful_levels(width.variance)};
  place_weights(analysis, table.operands.is_signed);
  // The unknowns: the lower bits' amounts, then a slope and a constant, which both come free.
  LeastSquares fit(bits + 1);
  std::vector<double> terms(bits + 1, 1);
  for (int x = 0; const float common : lines.common_errors(analysis)) {
    for (int bit = 0; bit + 1 < bits; ++bit) terms[bit] = x >> bit & 1;
    terms[bits - 1] = x;
    fit.add(terms, -common, width.shares[x++]);
  }
  const std::vector<double> amounts = fit.solve();
  std::vector<int> term(bits);
  for (int bit = 0; bit + 1 < bits; ++bit) term[bit] = std::lround(amounts[bit]);
  return std::ranges::count(term, 0) == bits ? std::vector<int>{} : term;
}

Stimulus NoiseModel::stimulus(const Operands& operands, const NoiseAnalysis& analysis,
                              Dataflow dataflow) const {
  const std::vector<Change>& recorded = widths_[operands.activation_bits].changes;
  const int flip = sign_flip(operands);
  // Weights in proportion to their shares.
  std::array<int, kStimulusSteps> codes{};
  double reached = 0;
  for (std::size_t step = 0, level = 0; step < codes.size(); ++step) {
    while (reached <= (step + 0.5) / kStimulusSteps && level < analysis.levels.size()) {
      reached += analysis.level_shares[level++];
    }
    codes[step] = analysis.levels[level - 1].code;
  }
  std::array<Change, kStimulusSteps> activations;
  std::array<Change, kStimulusSteps> weights;
  const auto recorded_at = [&](std::size_t step) {
    return recorded[step % kStimulusSteps * recorded.size() / kStimulusSteps];
  };
  for (std::size_t step = 0; step < kStimulusSteps; ++step) {
    // Odd multipliers shuffle the steps, so that operands pair up at random.
    const bool held = dataflow == Dataflow::kWeightStationary;
    activations[step] = {recorded_at(step).before ^ flip,
                         recorded_at(held ? step : step * 73 + 5).after ^ flip};
    weights[step] = {codes[step * 197 % kStimulusSteps],
                     codes[step * (held ? 197 : 331) % kStimulusSteps]};
  }
  Stimulus stimulus;
  stimulus.add_port(operands.activation_bits, activations).add_port(operands.weight_bits, weights);
  return stimulus;
}

Arithmetic inferred_arithmetic(Multiplier multiplier) {
  Arithmetic arithmetic = plain_arithmetic(std::move(multiplier));
  LayerProfile even;
  for (int i = 0; i < 4096; ++i) {
    even.weights.push_back((i - 2047.5F) / 1182);
    even.activations.push_back(i / 1182.0F);
  }
  const std::size_t layer = 0;
  const NoiseModel model(std::span(&even, 1), std::span(&layer, 1));
  const std::vector<WeightLevel> levels = model.analyse(arithmetic.multiplier.table()).levels;
  // An approximate product keeps its codes roughly in order.
  int highest = std::numeric_limits<int>::min();
  for (const WeightLevel& level : levels) {
    const int value = arithmetic.operands().weight_value(level.code);
    highest = std::max(highest, value);
    if (4 * (highest - value) > arithmetic.operands().weight_codes()) arithmetic.levels = levels;
  }
  return arithmetic;
}

}  // namespace lutra
