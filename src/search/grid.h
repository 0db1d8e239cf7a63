#pragma once

#include <span>

namespace lutra {

/// Places real numbers on integer-like levels: real = (level - zero) * scale.
struct Grid {
  float scale = 1;
  int zero = 0;
  double error = 0;  ///< The weighted sum of |error|^2.4.
};

/// The index of the level nearest to `value`. Levels rise.
int nearest_level(std::span<const float> levels, float value);

/// The grid that fits `values` best: their range, shrunk by the factor that minimises the mean of
/// |error|^2.4. `counts` weighs the values, and may be empty. A symmetric grid has its zero at 0.
Grid fit_grid(std::span<const float> values, std::span<const float> counts,
              std::span<const float> levels, bool symmetric);

/// The same for many values, through their histogram, on `codes` whole numbers from `lowest` up.
Grid fit_activation_grid(std::span<const float> values, int lowest, int codes);

}  // namespace lutra
