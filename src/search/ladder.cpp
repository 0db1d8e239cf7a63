#include "search/ladder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "base/error.h"
#include "power/accumulator.h"
#include "power/workload.h"

namespace lutra {
namespace {

constexpr int kOrderings = 2;
// Exact layers need a second multiplier on the chip, which suits a small part of the work only.
constexpr double kMostLeftExact = 0.05;

double sum_of_least(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::min(x, y); });
}

/// Starting from one circuit, adds the most useful other until there are `max_circuits`, and
/// returns each layer's cheapest choice. `prices` is [circuit][layer].
std::vector<int> choose_greedily(const std::vector<std::vector<double>>& prices, int first,
                                 int max_circuits) {
  std::vector<double> best = prices[first];
  std::vector<int> choices(best.size(), first);
  for (int count = 1; count < max_circuits; ++count) {
    const auto next = std::ranges::min_element(
        prices, {}, [&](const std::vector<double>& row) { return sum_of_least(best, row); });
    if (sum_of_least(best, *next) >= sum_of_least(best, best)) break;
    for (std::size_t layer = 0; layer < best.size(); ++layer) {
      if ((*next)[layer] >= best[layer]) continue;
      best[layer] = (*next)[layer];
      choices[layer] = next - prices.begin();
    }
  }
  return choices;
}

/// Moves layers to the exact multiplier, in the order of what they gain for their size.
void leave_exact(std::vector<int>& choices, const std::vector<std::vector<double>>& prices,
                 const std::vector<double>& exact_prices, const std::vector<double>& shares) {
  std::multimap<double, std::size_t> changes;
  for (std::size_t layer = 0; layer < choices.size(); ++layer) {
    changes.emplace((exact_prices[layer] - prices[choices[layer]][layer]) / shares[layer], layer);
  }
  for (double left_exact = 0; const auto& [change, layer] : changes) {
    if (change >= 0 || left_exact + shares[layer] > kMostLeftExact) continue;
    left_exact += shares[layer];
    choices[layer] = Assignment::kExact;
  }
}

void keep_excluded_exact(std::vector<int>& choices, const std::vector<LayerInfo>& layers) {
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].stays_exact) choices[layer] = Assignment::kExact;
  }
}

}  // namespace

CircuitPool::CircuitPool(std::vector<LayerInfo> layers, std::span<const LayerProfile> profiles,
                         const NoiseModel& overall, const PowerMeter& meter,
                         const ArraySettings& array)
    : layers_(std::move(layers)),
      shares_(multiplication_shares(layers_)),
      overall_(overall),
      meter_(meter),
      array_(array) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    layer_models_.emplace_back(profiles, std::span(&layer, 1));
  }
  const Stimulus bytes = overall.stimulus({}, overall.analyse(exact_table({})), array.dataflow);
  workload_baseline_uw_ = meter.measure(meter.baseline(), bytes).power_uw.mean;
  exact_.noise = layer_noise(exact_arithmetic({}));
}

std::vector<double> CircuitPool::layer_noise(const Arithmetic& arithmetic) const {
  const ProductTable table = arithmetic.corrected_table();
  std::vector<double> noise;
  noise.reserve(layer_models_.size());
  for (const NoiseModel& model : layer_models_) noise.push_back(model.analyse(table).noise);
  return noise;
}

CircuitPool::Entry CircuitPool::measure(const Arithmetic& arithmetic) const {
  const std::optional<Netlist>& netlist = arithmetic.multiplier.netlist;
  if (!netlist) throw std::invalid_argument(arithmetic.multiplier.name + " has no circuit");
  const Mappings mappings = meter_.map(*netlist, search_orderings(kOrderings));
  const Stimulus stream = overall_.stimulus(
      arithmetic.operands(), overall_.analyse(arithmetic.corrected_table()), array_.dataflow);
  Entry entry{arithmetic, meter_.measure(mappings).power_ratio.mean,
              meter_.measure(mappings, stream).power_uw.mean / workload_baseline_uw_};
  if (!arithmetic.shared_term.empty()) {
    const int depth = std::ranges::max(layers_, {}, &LayerInfo::depth).depth;
    const Accumulator sum =
        shared_term_accumulator({arithmetic.multiplier, arithmetic.shared_term}, depth);
    entry.shared_term = meter_
                            .measure(meter_.map(sum.netlist(), search_orderings(1)),
                                     uniform_sum_stimulus(sum, depth))
                            .power_ratio.mean;
  }
  entry.noise = layer_noise(arithmetic);
  return entry;
}

void CircuitPool::add(const std::vector<Arithmetic>& circuits) {
  Assignment distinct;
  for (const Entry& entry : entries_) distinct.add(entry.arithmetic);
  for (const Arithmetic& circuit : circuits) distinct.add(circuit);
  const std::size_t known = entries_.size();
  entries_.resize(distinct.circuits.size());
  meter_.parallel().for_each(entries_.size() - known, [&](std::int64_t i) {
    entries_[known + i] = measure(distinct.circuits[known + i]);
  });
}

double CircuitPool::cost_of(const Arithmetic& arithmetic) const {
  const Entry entry = measure(arithmetic);
  return (entry.uniform + entry.workload) / 2 + entry.shared_term / array_.columns;
}

double CircuitPool::shared_part(const Entry& entry, std::size_t layer) const {
  return entry.shared_term / outputs_sharing({.outputs = layers_[layer].outputs}, array_);
}

std::vector<double> CircuitPool::layer_prices(const Entry& entry, double price) const {
  std::vector<double> prices(layers_.size());
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const double cost = (entry.uniform + entry.workload) / 2 + shared_part(entry, layer);
    if (layers_[layer].stays_exact) continue;  // At no price, it sways no choice.
    prices[layer] = shares_[layer] * cost + price * entry.noise[layer];
  }
  return prices;
}

Rung CircuitPool::rung_of(const std::vector<int>& choices) const {
  Rung rung;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const Entry& entry = choices[layer] == Assignment::kExact ? exact_ : entries_[choices[layer]];
    const double shared = shared_part(entry, layer);
    rung.power_ratio += shares_[layer] * (entry.uniform + shared);
    rung.cost += shares_[layer] * ((entry.uniform + entry.workload) / 2 + shared);
    rung.noise += entry.noise[layer];
  }
  rung.assignment.by_layer = choices;
  return rung;
}

std::vector<Rung> CircuitPool::ladder(int max_circuits, bool exact_counts) const {
  // Each price on noise gives the choices at one slope of the curve of cost against noise.
  const double exact_noise = std::reduce(exact_.noise.begin(), exact_.noise.end());
  const bool any_exact = std::ranges::any_of(layers_, &LayerInfo::stays_exact);
  if (any_exact && exact_counts && max_circuits == 1) {
    throw InputError("--max-circuits 1 leaves none beside the exact one that excluded layers need");
  }
  std::set<std::vector<int>> all;
  for (int step = 0; step < 200; ++step) {
    const double price = 3 * std::pow(0.92, step) / exact_noise;
    std::vector<std::vector<double>> prices;
    prices.reserve(entries_.size());
    for (const Entry& entry : entries_) prices.push_back(layer_prices(entry, price));
    const std::vector<double> exact_prices = layer_prices(exact_, price);
    const int starts = max_circuits <= std::ssize(layers_) + 1 ? std::ssize(entries_) : 1;
    for (int first = 0; first < starts; ++first) {
      if (exact_counts && !any_exact) all.insert(choose_greedily(prices, first, max_circuits));
      if (exact_counts && max_circuits == 1) continue;
      std::vector<int> choices = choose_greedily(prices, first, max_circuits - exact_counts);
      leave_exact(choices, prices, exact_prices, shares_);
      keep_excluded_exact(choices, layers_);
      all.insert(std::move(choices));
    }
  }

  std::vector<Rung> rungs;
  rungs.reserve(all.size());
  for (const std::vector<int>& choices : all) rungs.push_back(rung_of(choices));
  std::ranges::stable_sort(rungs, {}, &Rung::cost);
  std::vector<Rung> ladder;
  for (Rung& rung : rungs) {
    if (!ladder.empty() && rung.noise > 0.97 * ladder.back().noise) continue;
    // A rung that costs next to nothing more takes the place of the one below.
    if (!ladder.empty() && rung.cost < 1.002 * ladder.back().cost) ladder.pop_back();
    for (int& choice : rung.assignment.by_layer) {
      if (choice != Assignment::kExact) choice = rung.assignment.add(entries_[choice].arithmetic);
    }
    ladder.push_back(std::move(rung));
  }
  return ladder;
}

}  // namespace lutra
