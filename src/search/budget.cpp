#include "search/budget.h"

#include <algorithm>
#include <cmath>

namespace lutra {

double DropForecast::margin(const Validation& validation) const {
  constexpr double kNineInTen = 1.28;
  return kNineInTen * 100 * std::sqrt(validation.discordance * unseen_) / examples_;
}

double DropForecast::bound(const Validation& validation) const {
  const double whole = std::lerp(validation.drop, validation.expected_drop, unseen_ / examples_);
  return std::max(validation.drop, std::max(whole, validation.expected_drop) + margin(validation));
}

}  // namespace lutra
