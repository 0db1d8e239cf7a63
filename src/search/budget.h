#pragma once

#include <optional>

#include "search/evaluator.h"

namespace lutra {

/// What the user can spare: points of accuracy or, if it is set, a power ratio.
struct Budget {
  double max_drop = 0.5;
  std::optional<double> power_ratio;
};

/// How a validation bears on the drop that the test examples will show.
class DropForecast {
 public:
  /// `held_out` of the test examples are not among the validation examples.
  DropForecast(double test_examples, double held_out)
      : examples_(test_examples), unseen_(held_out) {}

  /// The luck of the unseen examples stays below this nine times in ten.
  double margin(const Validation& validation) const;
  /// A design meets the budget if this does. It is never below the measured drop, nor below the
  /// expected one with the margin: a lucky validation buys nothing.
  double bound(const Validation& validation) const;

 private:
  double examples_;
  double unseen_;
};

}  // namespace lutra
