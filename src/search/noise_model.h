#pragma once

#include <array>
#include <span>
#include <vector>

#include "power/dataflow.h"
#include "power/stimulus.h"
#include "search/evaluator.h"

namespace lutra {

/// What a product table does to some layers of a model.
struct NoiseAnalysis {
  /// The variance that the model's outputs gain, from rounding both operands and from the
  /// multiplier's error.
  double noise = 0;
  std::vector<WeightLevel> levels;
  std::vector<float> level_shares;  ///< Of the weights, for each level.
};

/// Predicts in microseconds how a multiplier will suit some layers, from their real operands.
///
/// Any table splits as T(w, x) = level(w) * x + a(w) + f(x) + rest. Weights are rounded to the
/// levels, a(w) goes into the bias, a shared term can cancel f(x), and only the rest hurts.
class NoiseModel {
 public:
  /// For `layers`, which are indices into `profiles`.
  NoiseModel(std::span<const LayerProfile> profiles, std::span<const std::size_t> layers);

  NoiseAnalysis analyse(const ProductTable& table) const;
  /// The amount for each activation bit that best cancels the table's f(x).
  std::vector<int> fit_shared_term(const ProductTable& table) const;
  /// Operands as one multiplier of the array would meet them.
  Stimulus stimulus(const Operands& operands, const NoiseAnalysis& analysis,
                    Dataflow dataflow) const;

 private:
  /// The activations at one width. Codes are counted from the lowest value up.
  struct Width {
    std::vector<float> shares;  ///< By code; they sum to 1.
    double mean = 0;
    double variance = 0;
    double rounding = 0;  ///< Noise, over the sensitivity.
    std::vector<Change> changes;
  };
  struct Lines;
  static constexpr int kWeightBins = 512;

  void add_activations(const LayerProfile& profile, double share, int bits);
  Lines fit_lines(const ProductTable& table) const;
  /// The relative error of rounding the weights to the levels, and their variance there.
  std::pair<double, double> place_weights(NoiseAnalysis& analysis, bool symmetric) const;

  double sensitivity_ = 0;
  std::array<Width, 9> widths_;
  /// Running sums of share, share * w and share * w^2, over bins of the weights.
  std::vector<std::array<double, 3>> weight_moments_;
};

/// For a multiplier of unknown origin: binary weight codes, unless the products plainly follow
/// another code, as those of a recoded design do. Then the levels are read off the table.
Arithmetic inferred_arithmetic(Multiplier multiplier);

}  // namespace lutra
