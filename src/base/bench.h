#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/progress.h"

namespace lutra {

struct BenchRow {
  std::string name;
  std::string unit;
  double value = 0;
  std::string baseline;
  double baseline_value = 0;
  std::string target;  ///< For the value over the baseline's, unless it names a unit.
};

/// Times cases beside their baselines, and collects the rows of `lutra bench`.
struct Bench {
  using Action = std::function<void()>;

  bool quick = false;  ///< Small sizes, timed once.
  /// The groups of cases to run, or none for all.
  std::vector<std::string> only;
  Progress progress = silent_progress();
  std::vector<BenchRow> rows;

  bool wants(std::string_view group) const;
  /// The best time of each action. They take turns, so that a busy spell slows them all.
  std::vector<double> best_seconds(const std::string& name,
                                   const std::vector<Action>& actions) const;
  /// Adds a row of the best times.
  void compare(const std::string& name, const Action& action, const std::string& baseline,
               const Action& baseline_action, const std::string& target);
};

}  // namespace lutra
