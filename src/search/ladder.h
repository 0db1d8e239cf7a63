#pragma once

#include <vector>

#include "power/power_meter.h"
#include "search/noise_model.h"

namespace lutra {

/// A design that could be tried, with its modelled figures.
struct Rung {
  Assignment assignment;
  double power_ratio = 0;
  double cost = 0;  ///< The mean of the power ratios on uniform and on real operands.
  double noise = 0;
};

/// Synthesised circuits to choose from, and the best ways of dealing them out to the layers.
class CircuitPool {
 public:
  /// `overall` gives the operands on which circuits are measured.
  CircuitPool(std::vector<LayerInfo> layers, std::span<const LayerProfile> profiles,
              const NoiseModel& overall, const PowerMeter& meter, const ArraySettings& array);

  /// Synthesises those that are new.
  void add(const std::vector<Arithmetic>& circuits);
  void clear() { entries_.clear(); }

  /// By rising cost and falling noise. Each rung has at most `max_circuits` circuits, and may leave
  /// small, sensitive layers on the exact multiplier, which is one of them if `exact_counts`.
  std::vector<Rung> ladder(int max_circuits, bool exact_counts = false) const;

  /// One circuit's cost, measured by synthesis, in a layer whose outputs fill the array.
  double cost_of(const Arithmetic& arithmetic) const;

 private:
  struct Entry {
    Arithmetic arithmetic;
    double uniform = 1;
    double workload = 1;
    double shared_term = 0;     ///< Before it is divided among outputs.
    std::vector<double> noise;  ///< By layer.
  };

  Entry measure(const Arithmetic& arithmetic) const;
  std::vector<double> layer_noise(const Arithmetic& arithmetic) const;
  double shared_part(const Entry& entry, std::size_t layer) const;
  /// For each layer: its part of the cost, plus its noise at `price`.
  std::vector<double> layer_prices(const Entry& entry, double price) const;
  Rung rung_of(const std::vector<int>& choices) const;

  std::vector<LayerInfo> layers_;
  std::vector<double> shares_;
  std::vector<NoiseModel> layer_models_;
  const NoiseModel& overall_;
  const PowerMeter& meter_;
  ArraySettings array_;
  double workload_baseline_uw_;
  Entry exact_;
  std::vector<Entry> entries_;
};

}  // namespace lutra
