#include "search/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "power/design_power.h"
#include "search/climber.h"

namespace lutra {
namespace {

using Families = std::vector<std::vector<ScoredPlan>>;

constexpr int kAnnealingSteps = 12000;
constexpr std::size_t kDesignsKept = 4;
// The power of a typical shared term with its adder, before outputs share it.
constexpr double kSharedTermRatio = 0.3;

/// The layers that a common circuit should suit: all but small ones that matter far beyond their
/// size, which are better left exact.
std::vector<std::size_t> bulk_layers(const std::vector<LayerInfo>& layers,
                                     const std::vector<LayerProfile>& profiles) {
  const std::vector<double> shares = multiplication_shares(layers);
  double sensitivity = 0;
  for (const LayerProfile& profile : profiles) sensitivity += profile.sensitivity;
  std::vector<std::size_t> open;
  std::vector<std::size_t> bulk;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].stays_exact) continue;
    open.push_back(layer);
    if (shares[layer] > 0.02 || profiles[layer].sensitivity <= 10 * shares[layer] * sensitivity) {
      bulk.push_back(layer);
    }
  }
  return bulk.empty() ? open : bulk;
}

class Search {
 public:
  Search(const Evaluator& evaluator, const PowerMeter& meter, const SearchParams& params)
      : params_(params),
        meter_(meter),
        estimator_(meter),
        layers_(evaluator.layers()),
        profiles_(evaluator.fit({{}, std::vector(layers_.size(), Assignment::kExact)})->profile()),
        bulk_(profiles_, bulk_layers(layers_, profiles_)),
        pool_(layers_, profiles_, bulk_, meter, params.array),
        climber_(
            evaluator, params.budget,
            params.epochs > 0 ? [this](Design& design) { train(design); } : Climber::Training(),
            [this](Design& design) { record(design); }) {}

  SearchResult run() && {
    synthesise("exact multipliers", exact_multipliers());
    const std::vector<Rung> rival_ladder = pool_.ladder(params_.max_circuits, params_.exact_counts);
    const Design rival = climber_.climb(kRivalMethod, rival_ladder).front();

    const bool restricted = params_.space.widths || !params_.candidates.empty();
    if (restricted) pool_.clear();
    if (params_.candidates.empty()) {
      add_annealed(target_noise(rival_ladder));
    } else {
      synthesise("new circuits", candidates());
    }

    std::vector<Design> best =
        climber_.climb(params_.candidates.empty() ? "search" : "candidate",
                       pool_.ladder(params_.max_circuits, params_.exact_counts));
    const bool rival_wins = !restricted && !climber_.is_better(best.front(), rival);
    best.insert(best.begin() + (rival_wins ? 0 : 1), rival);
    // A runner-up is worth keeping if it is new, and misses the budget by a point at most.
    const auto is_dull = [&](const Design& design) {
      const double drop = design.validation.value_or(Validation{}).expected_drop;
      return design.method != kRivalMethod &&
             (design.cost == rival.cost ||
              (!design.meets_budget && drop > params_.budget.max_drop + 1));
    };
    best.erase(std::remove_if(best.begin() + 1, best.end(), is_dull), best.end());
    best.resize(std::min(best.size(), kDesignsKept));
    return {std::move(best), std::move(tried_)};
  }

 private:
  void record(Design& design) {
    if (params_.budget.power_ratio) {
      // The ladder favours circuits whose few syntheses were lucky, so a limit gets a fresh look.
      const Orderings fresh{8, search_orderings(0).first + 100};
      const DesignPower power =
          measure_design(design.model->hardware(), meter_, params_.array, fresh);
      design.modelled_power_ratio = power.total.value_or(PowerRatios{}).power_ratio.mean;
    }
    tried_.push_back(design);
    tried_.back().model.reset();
    params_.listener(design);
  }

  void synthesise(std::string_view what, const std::vector<Arithmetic>& circuits) {
    const std::string stage = fmt::format("synthesise {}", what);
    const std::int64_t chunk = 4 * meter_.parallel().threads;
    for (std::int64_t done = 0; done < std::ssize(circuits); done += chunk) {
      params_.progress(stage, done, std::ssize(circuits), "");
      pool_.add({circuits.begin() + done,
                 circuits.begin() + std::min(done + chunk, std::ssize(circuits))});
    }
    params_.progress(stage, std::ssize(circuits), std::ssize(circuits), "");
  }

  std::vector<Arithmetic> exact_multipliers() const {
    std::vector<Arithmetic> circuits;
    for (int weight = 2; weight <= 8; ++weight) {
      for (int activation = std::max(2, weight - 1); activation <= std::min(8, weight + 3);
           ++activation) {
        circuits.push_back(
            fit_arithmetic(binary_plan({weight, activation, params_.space.is_signed}), bulk_));
      }
    }
    return circuits;
  }

  std::vector<Arithmetic> candidates() const {
    std::vector<Arithmetic> circuits;
    for (const Multiplier& candidate : params_.candidates) {
      for (const bool shared_term : {false, true}) {
        circuits.push_back(fit_arithmetic(candidate, shared_term, bulk_));
      }
    }
    return circuits;
  }

  double target_noise(const std::vector<Rung>& rivals) const {
    if (!params_.budget.power_ratio) {
      return std::clamp(climber_.affordable_noise(), rivals.back().noise, rivals.front().noise);
    }
    double noise = rivals.front().noise;
    for (const Rung& rung : rivals) {
      if (rung.power_ratio <= *params_.budget.power_ratio) noise = rung.noise;
    }
    return 0.6 * noise;
  }

  Annealer annealer(const NoiseModel& model) const {
    return {model, estimator_, params_.space, params_.array.dataflow,
            kSharedTermRatio / params_.array.columns};
  }

  void add_annealed(double target) {
    const Annealer search = annealer(bulk_);
    const Families families = search.starting_points(meter_.parallel());
    // Layers differ widely, so a choice by layer needs a wider spread.
    const double spacing = params_.max_circuits > 1 ? 1.5 : 1.15;
    synthesise("new circuits", annealed(search, families, target, spacing));
    if (!params_.budget.power_ratio) return;
    const double limit = *params_.budget.power_ratio;
    const auto spends_it = [&](const Rung& rung) {
      return rung.power_ratio > 0.85 * limit && rung.power_ratio <= kPowerMargin * limit;
    };
    if (std::ranges::any_of(pool_.ladder(params_.max_circuits, params_.exact_counts), spends_it)) {
      return;
    }
    // There is room for circuits far quieter than the rival. Aim at the quietest start within the
    // limit, or else the cheapest, with a wider spread since that rests on estimates alone.
    const auto rank = [&](const ScoredPlan& start) {
      return std::pair(std::max(start.cost, limit), start.noise);
    };
    const double quieter = std::ranges::min(families | std::views::join, {}, rank).noise;
    synthesise("more circuits", annealed(search, families, quieter, std::max(spacing, 1.25)));
  }

  /// The best circuits of each family, for noise limits a factor of `spacing` apart around
  /// `target`.
  std::vector<Arithmetic> annealed(const Annealer& search, const Families& families, double target,
                                   double spacing) const {
    constexpr int kLimits = 9;
    std::vector<Arithmetic> circuits(2 * kLimits * families.size());
    for (int limit = 0; limit < kLimits; ++limit) {
      params_.progress("anneal circuits", limit, kLimits, "");
      meter_.parallel().for_each(std::ssize(families), [&](std::int64_t family) {
        const std::size_t chain = limit * families.size() + family;
        const Annealer::Run run{.noise_limit = target * std::pow(spacing, limit - kLimits / 2),
                                .steps = kAnnealingSteps,
                                .seed = params_.seed * 1000 + chain};
        const CircuitPlan start = Annealer::best_start(families[family], run.noise_limit);
        // The plain start goes to synthesis too, in case the estimate flatters the annealed one.
        circuits[2 * chain] = fit_arithmetic(start, bulk_);
        circuits[2 * chain + 1] = fit_arithmetic(search.anneal(start, run).plan, bulk_);
      });
    }
    params_.progress("anneal circuits", kLimits, kLimits, "");
    return circuits;
  }

  /// Weights train on the circuits, the circuits are annealed on the trained operands, and the
  /// weights train on.
  void train(Design& design) {
    const std::string stage = fmt::format("train {}", ++trainings_);
    const int early = params_.epochs / 3;
    if (early > 0) {
      design.curves.push_back(design.model->train(stage + "a", early, false));
      if (design.method == "search") refine(design);
    }
    design.curves.push_back(design.model->train(stage + "b", params_.epochs - early, true));
  }

  void refine(Design& design) {
    const std::vector<LayerProfile> trained = design.model->profile();
    const std::vector<double> shares = multiplication_shares(layers_);
    std::vector<double> savings(design.assignment.circuits.size());
    meter_.parallel().for_each(std::ssize(savings), [&](std::int64_t index) {
      Arithmetic& circuit = design.assignment.circuits[index];
      if (!circuit.plan) return;
      std::vector<std::size_t> users;
      double share = 0;
      for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
        if (design.assignment.by_layer[layer] != index) continue;
        users.push_back(layer);
        share += shares[layer];
      }
      const NoiseModel model(trained, users);
      const Annealer search = annealer(model);
      const double noise = search.score(*circuit.plan).noise;
      const ScoredPlan found = search.anneal(
          *circuit.plan, {.noise_limit = noise, .keep_rows = true, .seed = params_.seed});
      if (found.plan == *circuit.plan || found.noise > 1.02 * noise) return;
      Arithmetic refined = fit_arithmetic(found.plan, model);
      const double saving = pool_.cost_of(circuit) - pool_.cost_of(refined);
      if (saving <= 0) return;
      circuit = std::move(refined);
      savings[index] = share * saving;
    });
    const double saving = std::reduce(savings.begin(), savings.end());
    if (saving == 0) return;
    design.cost -= saving;
    design.modelled_power_ratio -= saving;
    design.model->change(design.assignment);
  }

  const SearchParams& params_;
  const PowerMeter& meter_;
  PowerEstimator estimator_;
  std::vector<LayerInfo> layers_;
  std::vector<LayerProfile> profiles_;
  NoiseModel bulk_;
  CircuitPool pool_;
  Climber climber_;
  std::vector<Design> tried_;
  int trainings_ = 0;
};

}  // namespace

SearchResult search_design(const Evaluator& evaluator, const PowerMeter& meter,
                           const SearchParams& params) {
  return Search(evaluator, meter, params).run();
}

}  // namespace lutra
