#pragma once

#include <functional>
#include <map>

#include "search/budget.h"
#include "search/design.h"
#include "search/ladder.h"

namespace lutra {

/// The share of a power limit that a design may take. Final figures come from other orderings than
/// the search's, which moves them a little.
inline constexpr double kPowerMargin = 0.97;

/// Finds the rung of a ladder that best meets a budget, by trying as few as it can. The search's
/// own circuits and their exact rivals go through the same one.
class Climber {
 public:
  /// Trains a design in place; empty for a search with no training.
  using Training = std::function<void(Design&)>;
  /// Called on each design once it is validated. It may improve on the modelled power ratio.
  using Listener = std::function<void(Design&)>;

  /// What carries over from one ladder to the next.
  struct Experience {
    double drop_per_noise = 0;  ///< Expected drop before training; 0 until one is measured.
    double left_by_training = 0.85;
    double margin = 0;
  };

  Climber(const Evaluator& evaluator, const Budget& budget, Training training, Listener listener);

  /// The finished designs, best first.
  std::vector<Design> climb(const std::string& method, std::vector<Rung> ladder);
  /// The modelled noise at which a design should just meet the accuracy budget.
  double affordable_noise() const;
  /// Whether `a` serves the budget better.
  bool is_better(const Design& a, const Design& b) const;

 private:
  const Design& untrained(std::size_t index);
  Design finish(std::size_t rung);
  void validate(Design& design) const;
  double untrained_limit() const;
  std::optional<std::size_t> screen(std::size_t low, std::size_t high);
  std::vector<Design> climb_to_accuracy();
  std::vector<Design> climb_to_power(double power_ratio);

  const Evaluator& evaluator_;
  Budget budget_;
  DropForecast forecast_;
  Training training_;
  Listener listener_;
  Experience experience_;

  std::string method_;
  std::vector<Rung> ladder_;
  std::map<std::size_t, Design> untrained_;
};

}  // namespace lutra
