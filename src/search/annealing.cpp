#include "search/annealing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "circuit/generators.h"
#include "circuit/simulation.h"

namespace lutra {
namespace {

// Registers and memory grow with each operand bit, which the power ratios leave out.
constexpr double kCostOfAnOperandBit = 0.002;
constexpr double kFirstTemperature = 0.03;
constexpr double kLastTemperature = 0.002;

/// One random change to a plan.
class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  double uniform() { return std::uniform_real_distribution()(random_); }

  void change_detail(CircuitPlan& plan, const CircuitLayout& layout) {
    const int choice = below(20);
    if (choice == 0) {
      plan.shared_term = !plan.shared_term;
    } else if (choice < 10 || layout.adders.empty()) {
      toggle_dot(plan, layout);
      if (choice < 4) toggle_dot(plan, layout);
    } else {
      const auto& adder = layout.adders[low_biased(layout.adders.size())];
      auto& rules = plan.replacements[adder.column][adder.place];
      if (choice < 16) rules.sum = static_cast<SumRule>(below(8));
      if (choice >= 12) rules.carry = static_cast<CarryRule>(below(6));
      if (choice == 19) rules = {};
    }
  }

  void change_rows(CircuitPlan& plan, bool recode) {
    const int choice = below(recode ? 12 : 2);
    if (choice == 0) {
      change_activation_width(plan, below(2) * 2 - 1);
      return;
    }
    if (!recode) {
      const Operands widths = plan.operands();
      const int step = below(2) * 2 - 1;
      plan.rows = binary_plan({widths.weight_bits + step, widths.activation_bits}).rows;
      shift_columns(plan, step);
      return;
    }
    const int index = below(plan.rows.size());
    Row& row = plan.rows[index];
    const int count = 1 << row.bits;
    if (choice == 1) {
      plan.sign_bit = !plan.sign_bit;
    } else if (choice == 2) {
      plan.rows.erase(plan.rows.begin() + index);
    } else if (choice == 3) {
      plan.rows.push_back({1, {0, digit(plan)}});
    } else if (choice == 4 && row.bits < 3) {
      std::copy_n(row.digits.begin(), count, row.digits.begin() + count);
      row.digits[count + below(count)] = digit(plan);
      ++row.bits;
    } else if (choice == 5 && row.bits > 1) {
      std::fill(row.digits.begin() + count / 2, row.digits.end(), 0);
      --row.bits;
    } else if (choice == 6) {
      const int first = below(count);
      std::swap(row.digits[first], row.digits[below(count)]);
    } else {
      row.digits[below(count)] = digit(plan);
    }
  }

 private:
  int below(std::size_t count) { return random_() % count; }
  /// Low columns are where most of the savings are.
  int low_biased(std::size_t count) { return std::min(below(count), below(count)); }

  int digit(const CircuitPlan& plan) {
    const int sign = below(5) - 2;
    const int size = 1 << below(std::max(1, plan.operands().weight_bits));
    return sign == 0 ? 0 : std::clamp(sign, -1, 1) * size;
  }

  void toggle_dot(CircuitPlan& plan, const CircuitLayout& layout) {
    const auto& dot = layout.dots[low_biased(layout.dots.size())];
    plan.dropped[dot.column] ^= 1 << dot.row;
  }

  /// The new low bit moves every column up, and its own column starts out dropped.
  static void shift_columns(CircuitPlan& plan, int step) {
    const auto shift = [&](auto& columns) {
      std::ranges::rotate(columns, step > 0 ? columns.end() - 1 : columns.begin() + 1);
      (step > 0 ? columns.front() : columns.back()) = {};
    };
    shift(plan.dropped);
    shift(plan.replacements);
    if (step > 0) plan.dropped[0] = 0xFF;
  }

  static void change_activation_width(CircuitPlan& plan, int step) {
    plan.activation_bits += step;
    shift_columns(plan, step);
  }

  std::mt19937_64 random_;
};

/// Rows for `bits` weight bits: `low` binary ones, then two bits a row with digits -1 to 2.
std::vector<Row> radix_four_rows(int bits, int low) {
  std::vector<Row> rows;
  for (int bit = 0; bit < bits; bit += rows.back().bits) {
    const int one = 1 << bit;
    rows.push_back(bit < low || bit + 1 == bits ? Row{1, {0, one}}
                                                : Row{2, {0, one, -one, 2 * one}});
  }
  return rows;
}

/// Exact circuits for each family of weight codes, with 8-bit activations.
std::vector<std::vector<CircuitPlan>> families(const DesignSpace& space) {
  std::vector<std::vector<CircuitPlan>> all(space.recode ? 4 : 1);
  for (int bits = 2; bits <= 8; ++bits) {
    all[0].push_back(binary_plan({bits, 8, space.is_signed}));
    if (!space.recode) continue;
    for (const int low : {0, 1}) all[1].push_back({.rows = radix_four_rows(bits, low)});
    all[2].push_back({.rows = binary_plan({bits - 1, 8}).rows, .sign_bit = true});
  }
  if (!space.recode) return all;
  // Sums of two powers of two lie densest near zero, as weights do.
  const Row fine{2, {0, 1, -1, 2}};
  all[3] = {{.rows = {{3, {0, 1, 2, 4, 8, -1, -2, -4}}}},
            {.rows = {{2, {0, 1, 2, 4}}}, .sign_bit = true},
            {.rows = {{1, {0, 1}}, {3, {0, 2, 4, 8, 0, -2, -4, -8}}}},
            {.rows = {{1, {0, 1}}, {2, {0, 2, 4, 8}}}, .sign_bit = true},
            {.rows = {fine, {3, {0, 4, 8, 16, 0, -4, -8, -16}}}},
            {.rows = {fine, {2, {0, 4, 8, 16}}}, .sign_bit = true},
            {.rows = {{2, {0, 1, 2, 4}}, {2, {0, 2, 4, 8}}}, .sign_bit = true}};
  return all;
}

/// Lower is better: the logarithm of the cost, with a steep price on noise above the limit. Below
/// it, noise is priced a little under the usual slope of power against noise.
double energy(const ScoredPlan& scored, double noise_limit) {
  const double excess = std::log(scored.noise / noise_limit);
  return std::log(scored.cost) + excess * (excess > 0 ? 1.0 : 0.2);
}

ProductTable corrected(ProductTable table, bool shared_term, const NoiseModel& model) {
  if (!shared_term) return table;
  const std::vector<int> term = model.fit_shared_term(table);
  return Arithmetic{multiplier_from_table("", std::move(table)), term}.corrected_table();
}

}  // namespace

Annealer::Annealer(const NoiseModel& model, const PowerEstimator& estimator,
                   const DesignSpace& space, Dataflow dataflow, double shared_term_cost)
    : model_(model),
      estimator_(estimator),
      space_(space),
      dataflow_(dataflow),
      shared_term_cost_(shared_term_cost) {
  space_.recode = space.recode && !space.is_signed;
  const Operands bytes;
  workload_baseline_uw_ =
      estimator.power_uw(build_circuit(binary_plan(bytes)),
                         model.stimulus(bytes, model.analyse(exact_table(bytes)), dataflow));
}

bool Annealer::allows(const CircuitPlan& plan) const {
  return plan.is_valid() && (!space_.widths || space_.widths->name() == plan.operands().name());
}

ScoredPlan Annealer::score(const CircuitPlan& plan) const {
  const Operands operands = plan.operands();
  const Netlist netlist = build_circuit(plan);
  const NoiseAnalysis analysis =
      model_.analyse(corrected(tabulate(netlist, operands), plan.shared_term, model_));
  // A spare weight bit costs memory, and codes that no weight takes would lower the power on
  // uniform operands while saving nothing.
  if (!plan.is_binary() && 2 * std::ssize(analysis.levels) <= operands.weight_codes()) {
    return {plan, analysis.noise, std::numeric_limits<double>::infinity()};
  }
  const double workload =
      estimator_.power_uw(netlist, model_.stimulus(operands, analysis, dataflow_)) /
      workload_baseline_uw_;
  return {plan, analysis.noise,
          (estimator_.power_ratio(netlist) + workload) / 2 +
              kCostOfAnOperandBit * operands.total_bits() +
              (plan.shared_term ? shared_term_cost_ : 0)};
}

std::vector<std::vector<ScoredPlan>> Annealer::starting_points(const Parallel& parallel) const {
  const std::vector<std::vector<CircuitPlan>> exact = families(space_);
  std::vector<std::vector<ScoredPlan>> scored(exact.size());
  parallel.for_each(std::ssize(exact), [&](std::int64_t family) {
    for (CircuitPlan plan : exact[family]) {
      for (plan.activation_bits = 2; plan.activation_bits <= 8; ++plan.activation_bits) {
        if (!allows(plan)) continue;
        for (int columns = 0; columns + 3 < plan.operands().total_bits(); ++columns) {
          plan.drop_columns(columns);
          for (const bool shared_term : {false, true}) {
            plan.shared_term = shared_term;
            if (columns == 0 && shared_term) continue;
            if (const ScoredPlan start = score(plan); std::isfinite(start.cost)) {
              scored[family].push_back(start);
            }
          }
        }
      }
    }
  });
  std::erase_if(scored, [](const auto& family) { return family.empty(); });
  return scored;
}

CircuitPlan Annealer::best_start(const std::vector<ScoredPlan>& family, double noise_limit) {
  return std::ranges::min(family, {}, [&](const auto& plan) { return energy(plan, noise_limit); })
      .plan;
}

ScoredPlan Annealer::anneal(const CircuitPlan& start, const Run& run) const {
  Mutator mutator(run.seed);
  ScoredPlan current = score(start);
  ScoredPlan best = current;
  CircuitLayout layout;
  build_circuit(start, &layout);
  for (int step = 0; step < run.steps; ++step) {
    CircuitPlan plan = current.plan;
    if (!run.keep_rows && mutator.uniform() < 0.35) {
      mutator.change_rows(plan, space_.recode);
    } else {
      mutator.change_detail(plan, layout);
    }
    if (plan == current.plan || !allows(plan)) continue;
    const ScoredPlan next = score(plan);
    const double temperature =
        kFirstTemperature * std::pow(kLastTemperature / kFirstTemperature, 1.0 * step / run.steps);
    const double rise = energy(next, run.noise_limit) - energy(current, run.noise_limit);
    if (!(mutator.uniform() < std::exp(-rise / temperature))) continue;
    current = next;
    layout = {};
    build_circuit(plan, &layout);
    if (energy(next, run.noise_limit) < energy(best, run.noise_limit)) best = next;
  }
  return best;
}

Arithmetic fit_arithmetic(Multiplier multiplier, bool shared_term, const NoiseModel& model) {
  Arithmetic arithmetic{std::move(multiplier)};
  if (shared_term) arithmetic.shared_term = model.fit_shared_term(arithmetic.multiplier.table());
  arithmetic.levels = model.analyse(arithmetic.corrected_table()).levels;
  return arithmetic;
}

Arithmetic fit_arithmetic(const CircuitPlan& plan, const NoiseModel& model) {
  Arithmetic arithmetic = fit_arithmetic({describe(plan), plan.operands(), build_circuit(plan)},
                                         plan.shared_term, model);
  arithmetic.plan = plan;
  return arithmetic;
}

}  // namespace lutra
