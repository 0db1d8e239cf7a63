#include "search/climber.h"

#include <algorithm>
#include <cmath>

namespace lutra {
namespace {

constexpr int kScreeningsATrial = 4;
// Trials that look for a cheaper design, and trials in all while none meets the budget.
constexpr int kTrainedTrials = 2;
constexpr int kUntrainedTrials = 3;
constexpr int kMostTrials = 6;
constexpr double kWorthATrial = 0.96;  // Of the best cost so far.

double expected_drop(const Design& design) {
  return design.validation ? design.validation->expected_drop : INFINITY;
}

/// Of two such rungs, the cheaper only leaves fewer layers exact, and so is no more accurate.
bool has_same_circuits(const Rung& a, const Rung& b) {
  const auto table = [](const Arithmetic& circuit) { return circuit.corrected_table(); };
  return a.assignment.circuits.size() == 1 &&
         std::ranges::equal(a.assignment.circuits, b.assignment.circuits, {}, table, table);
}

}  // namespace

Climber::Climber(const Evaluator& evaluator, const Budget& budget, Training training,
                 Listener listener)
    : evaluator_(evaluator),
      budget_(budget),
      forecast_(evaluator.float_answers().size(), evaluator.held_out_examples().size()),
      training_(std::move(training)),
      listener_(std::move(listener)) {
  if (!training_) experience_.left_by_training = 1;
}

std::vector<Design> Climber::climb(const std::string& method, std::vector<Rung> ladder) {
  method_ = method;
  ladder_ = std::move(ladder);
  std::vector<Design> designs =
      budget_.power_ratio ? climb_to_power(*budget_.power_ratio) : climb_to_accuracy();
  untrained_.clear();
  std::ranges::stable_sort(designs, [&](const auto& a, const auto& b) { return is_better(a, b); });
  return designs;
}

bool Climber::is_better(const Design& a, const Design& b) const {
  if (a.meets_budget != b.meets_budget) return a.meets_budget;
  // Within the budget, the other figure decides. Outside it, the nearest is best.
  const bool by_accuracy = budget_.power_ratio.has_value() == a.meets_budget;
  return by_accuracy ? expected_drop(a) < expected_drop(b) : a.cost < b.cost;
}

void Climber::validate(Design& design) const {
  const Validation validation = design.model->validate();
  design.validation = validation;
  listener_(design);
  design.meets_budget = budget_.power_ratio
                            ? design.modelled_power_ratio <= kPowerMargin * *budget_.power_ratio
                            : forecast_.bound(validation) <= budget_.max_drop;
}

const Design& Climber::untrained(std::size_t index) {
  const auto [entry, is_new] = untrained_.try_emplace(index);
  Design& design = entry->second;
  if (is_new) {
    const Rung& rung = ladder_[index];
    design = {.method = method_,
              .assignment = rung.assignment,
              .model = evaluator_.fit(rung.assignment),
              .modelled_power_ratio = rung.power_ratio,
              .cost = rung.cost};
    validate(design);
    experience_.drop_per_noise = std::max(expected_drop(design), 1e-9) / rung.noise;
  }
  return design;
}

Design Climber::finish(std::size_t rung) {
  Design design = untrained(rung);
  if (training_) {
    const double before = expected_drop(design);
    training_(design);
    validate(design);
    if (expected_drop(design) > before) {
      // Training can harm a model that had next to nothing to gain.
      design = untrained(rung);
      design.model = evaluator_.fit(design.assignment);
    }
    experience_.left_by_training = std::clamp(expected_drop(design) / (before + 1e-9), 0.1, 1.0);
  }
  experience_.margin = forecast_.margin(design.validation.value_or(Validation{}));
  return design;
}

double Climber::untrained_limit() const {
  const double margin = experience_.margin > 0 ? experience_.margin : 0.3 * budget_.max_drop;
  return std::max(0.2 * budget_.max_drop, budget_.max_drop - margin) / experience_.left_by_training;
}

double Climber::affordable_noise() const {
  return untrained_limit() / experience_.drop_per_noise;
}

/// The cheapest rung in [low, high) whose untrained drop is within the limit, if one is found.
std::optional<std::size_t> Climber::screen(std::size_t low, std::size_t high) {
  std::optional<std::size_t> best;
  for (int tries = 0; low < high && (tries < kScreeningsATrial || !best); ++tries) {
    std::size_t rung = experience_.drop_per_noise > 0 ? low : (low + high) / 2;
    while (experience_.drop_per_noise > 0 && rung + 1 < high &&
           ladder_[rung].noise > affordable_noise()) {
      ++rung;
    }
    // The model may be a little out, but a rung far beyond the limit is not worth a look.
    if (experience_.drop_per_noise > 0 && ladder_[rung].noise > 1.15 * affordable_noise()) break;
    if (expected_drop(untrained(rung)) <= untrained_limit()) {
      best = high = rung;
    } else {
      low = rung + 1;
    }
  }
  return best;
}

std::vector<Design> Climber::climb_to_accuracy() {
  std::vector<Design> designs;
  std::size_t low = 0;
  std::size_t high = ladder_.size();
  const int trials = training_ ? kTrainedTrials : kUntrainedTrials;
  for (int trial = 0; low < high && trial < kMostTrials; ++trial) {
    const bool met = high < ladder_.size();
    if (met && trial >= trials) break;
    const std::optional<std::size_t> found = screen(low, high);
    if (met &&
        (!found || (training_ && ladder_[*found].cost > kWorthATrial * ladder_[high].cost))) {
      break;
    }
    const std::size_t rung = found.value_or(high - 1);
    designs.push_back(finish(rung));
    if (designs.back().meets_budget) {
      high = rung;
      continue;
    }
    // After each miss, the next try must be clearly quieter, and more so each time.
    const double quieter = ladder_[rung].noise * std::pow(0.9, trial + 1);
    for (low = rung + 1; low + 1 < high && ladder_[low].noise > quieter;) ++low;
  }
  return designs;
}

std::vector<Design> Climber::climb_to_power(double power_ratio) {
  // The noise model is seldom out by this factor between two circuits.
  constexpr double kNoisier = 1.5;
  std::optional<std::size_t> best;
  for (int rung = std::ssize(ladder_) - 1, found = 0; rung >= 0 && found < kScreeningsATrial - 1;
       --rung) {
    if (best && ladder_[rung].noise > kNoisier * ladder_[*best].noise) break;
    if (best && has_same_circuits(ladder_[rung], ladder_[*best])) continue;
    if (ladder_[rung].power_ratio > kPowerMargin * power_ratio || !untrained(rung).meets_budget) {
      continue;
    }
    ++found;
    if (!best || is_better(untrained(rung), untrained(*best))) best = rung;
  }
  return {finish(best.value_or(0))};
}

}  // namespace lutra
