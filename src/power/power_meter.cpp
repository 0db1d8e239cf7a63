#include "power/power_meter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "circuit/generators.h"
#include "power/fitted_library.h"
#include "power/liberty.h"

namespace lutra {

double mean_area(const Mappings& mappings) {
  double sum = 0;
  for (const TimedCircuit& mapping : mappings) sum += mapping.circuit().area();
  return sum / static_cast<double>(mappings.size());
}

Stimulus uniform_stimulus_for(const Mappings& mappings) {
  return Stimulus::uniform(mappings.front().circuit().input_count, 4096, 1);
}

Figure figure_of(const std::vector<double>& samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return {mean, std::sqrt(squares / std::max(1.0, count - 1))};
}

PowerMeter::PowerMeter(PowerSettings settings, Parallel parallel, std::optional<Netlist> baseline)
    : settings_(std::move(settings)),
      parallel_(std::move(parallel)),
      library_(settings_.liberty.empty() ? built_in_library() : read_liberty(settings_.liberty)),
      baseline_netlist_(baseline ? std::move(*baseline) : generate_netlist()) {}

Mappings PowerMeter::map(const Netlist& netlist, std::optional<Orderings> orderings) const {
  const Orderings seeds = orderings.value_or(settings_.orderings);
  Mappings mappings(seeds.count);
  parallel_.for_each(seeds.count, [&](std::int64_t i) {
    mappings[i] = TimedCircuit(synthesise(netlist, library_, seeds.first + static_cast<int>(i)),
                               library_, settings_.load_ff);
  });
  return mappings;
}

PowerReport PowerMeter::measure(const Netlist& netlist, std::optional<Orderings> orderings) const {
  return measure(map(netlist, orderings));
}

PowerReport PowerMeter::measure(const Mappings& mappings) const {
  return measure(mappings, uniform_stimulus_for(mappings));
}

PowerReport PowerMeter::measure(const Mappings& mappings, const Stimulus& stimulus) const {
  PowerReport report = report_without_ratio(mappings, stimulus);
  report.power_ratio = report.power_uw.over(baseline_report().power_uw.mean);
  return report;
}

double PowerMeter::power_uw(const TimedCircuit& circuit, const Stimulus& stimulus) const {
  return microwatts(circuit.simulate(stimulus).energy()) + circuit.circuit().leakage();
}

const Mappings& PowerMeter::baseline() const {
  const std::scoped_lock lock(baseline_mutex_);
  if (baseline_.empty()) {
    baseline_ = map(baseline_netlist_);
    baseline_report_ = report_without_ratio(baseline_, uniform_stimulus_for(baseline_));
    baseline_report_.power_ratio = baseline_report_.power_uw.over(baseline_report_.power_uw.mean);
  }
  return baseline_;
}

const PowerReport& PowerMeter::baseline_report() const {
  baseline();
  return baseline_report_;
}

PowerReport PowerMeter::report_without_ratio(const Mappings& mappings,
                                             const Stimulus& stimulus) const {
  std::vector<Activity> activities(mappings.size());
  parallel_.for_each(std::ssize(mappings),
                     [&](std::int64_t i) { activities[i] = mappings[i].simulate(stimulus); });
  const auto over_orderings = [&](const auto& value) {
    std::vector<double> samples(mappings.size());
    std::ranges::transform(mappings, activities, samples.begin(), value);
    return figure_of(samples);
  };
  using T = const TimedCircuit&;
  using A = const Activity&;
  return {
      .area_um2 = over_orderings([](T t, A) { return t.circuit().area(); }),
      .delay_ps = over_orderings([](T t, A) { return t.delay(); }),
      .power_uw =
          over_orderings([&](T t, A a) { return microwatts(a.energy()) + t.circuit().leakage(); }),
      .switching_uw = over_orderings([&](T, A a) { return microwatts(a.switching_energy); }).mean,
      .internal_uw = over_orderings([&](T, A a) { return microwatts(a.internal_energy); }).mean,
      .leakage_uw = over_orderings([](T t, A) { return t.circuit().leakage(); }).mean,
      .cells = over_orderings([](T t, A) { return t.circuit().instances.size(); }).mean,
      .glitch_factor = over_orderings([](T, A a) {
                         return a.settled_toggles > 0 ? a.toggles / a.settled_toggles : 1;
                       }).mean};
}

double PowerMeter::microwatts(double femtojoules_a_cycle) const {
  return femtojoules_a_cycle * settings_.clock_mhz * 1e-3;
}

}  // namespace lutra
