#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "base/parallel.h"
#include "circuit/netlist.h"
#include "power/event_simulation.h"

namespace lutra {

/// Which shuffles of a circuit to synthesise: the seeds `first` to `first + count - 1`.
struct Orderings {
  int count = 8;
  int first = 1;
};

/// For steering a search. They are apart from the default ones, which then give honest final
/// figures.
constexpr Orderings search_orderings(int count) {
  return {count, 1'000'000'001};
}

/// Seed 1 gives the default ones, and each other seed its own.
constexpr Orderings seeded_orderings(int count, std::uint64_t seed) {
  return {count, 1 + static_cast<int>((seed - 1) % 1'000'000) * 1000};
}

struct PowerSettings {
  std::vector<std::filesystem::path> liberty;  ///< Empty: the built-in library.
  double clock_mhz = 100;
  double load_ff = 1;   ///< On each output.
  Orderings orderings;  ///< For the baseline, and for circuits unless a call says otherwise.
};

/// A mean over orderings, and their standard deviation.
struct Figure {
  double mean = 0;
  double spread = 0;

  Figure over(double divisor) const { return {mean / divisor, spread / divisor}; }
};

Figure figure_of(const std::vector<double>& samples);

struct PowerReport {
  Figure area_um2;
  Figure delay_ps;
  Figure power_uw;
  Figure power_ratio;  ///< Over the baseline's mean power on uniform operands.
  double switching_uw = 0;
  double internal_uw = 0;
  double leakage_uw = 0;
  double cells = 0;
  double glitch_factor = 1;  ///< Toggles with glitches, over toggles without.
};

/// One circuit, as mapped under each of several orderings. It points into its meter's library.
using Mappings = std::vector<TimedCircuit>;

double mean_area(const Mappings& mappings);

/// The uniform random operands that every circuit is measured on; enough for an error near 0.5%.
Stimulus uniform_stimulus_for(const Mappings& mappings);

/// Measures circuits by synthesis, static timing and event simulation. Safe to share among threads.
class PowerMeter {
 public:
  /// Reads the library. The baseline, by default the exact 8x8 Dadda multiplier, is synthesised
  /// once, when first needed.
  PowerMeter(PowerSettings settings, Parallel parallel, std::optional<Netlist> baseline = {});

  const PowerSettings& settings() const { return settings_; }
  const CellLibrary& library() const { return library_; }
  const Parallel& parallel() const { return parallel_; }

  Mappings map(const Netlist& netlist, std::optional<Orderings> orderings = {}) const;
  /// On uniform random operands.
  PowerReport measure(const Netlist& netlist, std::optional<Orderings> orderings = {}) const;
  PowerReport measure(const Mappings& mappings) const;
  PowerReport measure(const Mappings& mappings, const Stimulus& stimulus) const;
  /// Switching, internal and leakage power of one mapping, with one step in each clock cycle.
  double power_uw(const TimedCircuit& circuit, const Stimulus& stimulus) const;
  double microwatts(double femtojoules_a_cycle) const;

  const Netlist& baseline_netlist() const { return baseline_netlist_; }
  const Mappings& baseline() const;
  const PowerReport& baseline_report() const;

 private:
  PowerReport report_without_ratio(const Mappings& mappings, const Stimulus& stimulus) const;

  PowerSettings settings_;
  Parallel parallel_;
  CellLibrary library_;
  Netlist baseline_netlist_;
  mutable std::mutex baseline_mutex_;
  mutable Mappings baseline_;
  mutable PowerReport baseline_report_;
};

}  // namespace lutra
