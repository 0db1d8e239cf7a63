#include "base/bench.h"

#include <algorithm>
#include <limits>

#include "base/stopwatch.h"

namespace lutra {

bool Bench::wants(std::string_view group) const {
  return only.empty() || std::ranges::count(only, group) > 0;
}

std::vector<double> Bench::best_seconds(const std::string& name,
                                        const std::vector<Action>& actions) const {
  constexpr double kSecondsATurn = 0.1;
  std::vector<double> best(actions.size(), std::numeric_limits<double>::infinity());
  const int rounds = quick ? 1 : 5;
  for (int round = 0; round < rounds; ++round) {
    progress(name, round, rounds, "");
    for (std::size_t i = 0; i < actions.size(); ++i) {
      for (const Stopwatch turn; true;) {
        const Stopwatch once;
        actions[i]();
        best[i] = std::min(best[i], once.seconds());
        if (quick || turn.seconds() >= kSecondsATurn) break;
      }
    }
  }
  progress(name, rounds, rounds, "");
  return best;
}

void Bench::compare(const std::string& name, const Action& action, const std::string& baseline,
                    const Action& baseline_action, const std::string& target) {
  const std::vector<double> seconds = best_seconds(name, {action, baseline_action});
  rows.push_back({name, "ms", 1e3 * seconds[0], baseline, 1e3 * seconds[1], target});
}

}  // namespace lutra
