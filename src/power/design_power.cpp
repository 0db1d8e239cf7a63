#include "power/design_power.h"

#include <algorithm>

#include "power/accumulator.h"
#include "power/workload.h"

namespace lutra {
namespace {

/// Of a layer's stream. Each ordering takes its own part of them.
constexpr int kWorkloadSteps = 4096;

/// A circuit under each ordering.
struct MappedDesignCircuit {
  Mappings multiplier;
  Accumulator shared_sum;
  Mappings shared;  ///< Empty without a shared term.
  std::vector<double> uniform_uw;
  std::vector<double> shared_uniform_uw;
};

/// A layer's ratios under each ordering.
struct RatioSamples {
  std::vector<double> uniform;
  std::vector<double> workload;
  std::vector<double> shared;

  RatioSamples(int orderings, double ratio)
      : uniform(orderings, ratio), workload(orderings, ratio), shared(orderings) {}
  void add(const RatioSamples& other, double weight) {
    for (std::size_t i = 0; i < uniform.size(); ++i) {
      uniform[i] += weight * other.uniform[i];
      workload[i] += weight * other.workload[i];
      shared[i] += weight * other.shared[i];
    }
  }
  PowerRatios summary() const {
    return {figure_of(uniform), figure_of(workload), figure_of(shared).mean};
  }
};

std::vector<double> powers_uw(const PowerMeter& meter, const Mappings& mappings,
                              const Stimulus& stimulus) {
  std::vector<double> powers(mappings.size());
  meter.parallel().for_each(std::ssize(mappings), [&](std::int64_t i) {
    powers[i] = meter.power_uw(mappings[i], stimulus);
  });
  return powers;
}

RatioSamples layer_ratios(const HardwareLayer& layer, const Operands& operands,
                          const MappedDesignCircuit& circuit, const PowerMeter& meter,
                          const ArraySettings& array) {
  const int orderings = static_cast<int>(circuit.multiplier.size());
  const double sharing = outputs_sharing(layer, array);
  const Mappings& baseline = meter.baseline();
  const double baseline_uniform_uw = meter.baseline_report().power_uw.mean;
  // Both sides see the same steps, and every mapping of either takes part.
  const int parts = std::max(orderings, static_cast<int>(baseline.size()));
  RatioSamples samples(orderings, 0);
  std::vector<int> turns(orderings);
  double baseline_uw = 0;
  for (int part = 0; part < parts; ++part) {
    const int i = part % orderings;
    const auto steps = sample_steps(layer, layer.rows_of(layer.codes), array,
                                    std::max(64, kWorkloadSteps / parts), part);
    baseline_uw += meter.power_uw(baseline[part % baseline.size()],
                                  operand_stimulus(layer, layer.unsigned8, {8, 8}, steps)) /
                   parts;
    samples.workload[i] += meter.power_uw(circuit.multiplier[i],
                                          operand_stimulus(layer, layer.codes, operands, steps));
    ++turns[i];
    if (circuit.shared.empty()) continue;
    samples.workload[i] +=
        meter.power_uw(circuit.shared[i],
                       activation_sum_stimulus(circuit.shared_sum, layer, layer.codes, steps)) /
        sharing;
  }
  for (int i = 0; i < orderings; ++i) {
    samples.workload[i] /= turns[i] * baseline_uw;
    samples.shared[i] =
        circuit.shared.empty() ? 0 : circuit.shared_uniform_uw[i] / sharing / baseline_uniform_uw;
    samples.uniform[i] = circuit.uniform_uw[i] / baseline_uniform_uw + samples.shared[i];
  }
  return samples;
}

}  // namespace

DesignPower measure_design(const Hardware& hardware, const PowerMeter& meter,
                           const ArraySettings& array, std::optional<Orderings> orderings) {
  hardware.check();
  const int count = orderings.value_or(meter.settings().orderings).count;
  const double exact_area = meter.baseline_report().area_um2.mean;
  DesignPower power{.layers = decltype(power.layers)(hardware.layers.size()),
                    .circuits = decltype(power.circuits)(hardware.circuits.size())};
  double area = hardware.has_exact_layer() ? exact_area : 0;

  std::vector<MappedDesignCircuit> mapped(hardware.circuits.size());
  for (int c = 0; c < std::ssize(mapped); ++c) {
    const HardwareCircuit& circuit = hardware.circuits[c];
    const int depth = hardware.depth_of(c);
    if (!circuit.multiplier.netlist || depth == 0) continue;
    MappedDesignCircuit& parts = mapped[c];
    parts.multiplier = meter.map(*circuit.multiplier.netlist, orderings);
    parts.uniform_uw = powers_uw(meter, parts.multiplier, uniform_stimulus_for(parts.multiplier));
    CircuitPower& figures = power.circuits[c].emplace(meter.measure(parts.multiplier));
    if (circuit.has_shared_term()) {
      parts.shared_sum = shared_term_accumulator(circuit, depth);
      parts.shared = meter.map(parts.shared_sum.netlist(), orderings);
      parts.shared_uniform_uw =
          powers_uw(meter, parts.shared, uniform_sum_stimulus(parts.shared_sum, depth));
      figures.shared_term_area_um2 = mean_area(parts.shared);
    }
    area += figures.multiplier.area_um2.mean + figures.shared_term_area_um2 / array.columns;
  }

  std::vector<RatioSamples> samples(hardware.layers.size(), RatioSamples(count, 1));
  meter.parallel().for_each(std::ssize(samples), [&](std::int64_t l) {
    const HardwareLayer& layer = hardware.layers[l];
    if (const std::optional<int> c = layer.circuit) {
      if (mapped[*c].multiplier.empty()) return;
      samples[l] =
          layer_ratios(layer, hardware.circuits[*c].multiplier.operands, mapped[*c], meter, array);
    }
    power.layers[l] = samples[l].summary();
  });
  if (!std::ranges::all_of(power.layers, [](const auto& layer) { return layer.has_value(); }))
    return power;
  RatioSamples total(count, 0);
  const std::vector<double> shares = multiplication_shares(hardware.layers);
  for (std::size_t l = 0; l < samples.size(); ++l) total.add(samples[l], shares[l]);
  power.total = total.summary();
  power.area_um2 = area;
  return power;
}

}  // namespace lutra
