#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Units throughout: ps, fF, fJ, um^2, uW and V.

namespace lutra {

inline constexpr int kMaxCellInputs = 6;

/// A set of a cell's input states. Bit s stands for the state in which pin p has bit p of s.
using States = std::uint64_t;

/// The states in which a pin is 1.
inline constexpr std::array<States, kMaxCellInputs> kPinStates{
    0xAAAAAAAAAAAAAAAA, 0xCCCCCCCCCCCCCCCC, 0xF0F0F0F0F0F0F0F0,
    0xFF00FF00FF00FF00, 0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};

inline bool holds(States states, int state) {
  return ((states >> state) & 1) != 0;
}

/// A pair of figures: for a signal that falls to 0, and for one that rises to 1.
using ByEdge = std::array<double, 2>;

/// A figure over input slew and output load, interpolated and extrapolated linearly.
struct LookupTable {
  std::vector<double> slews{0};
  std::vector<double> loads{0};
  std::vector<double> values{0};  ///< By slew, then by load.

  double at(double slew, double load) const;
};

/// How the output follows a pin whose change leads to one of `states`. It moves the same way in
/// all.
struct TimingArc {
  int pin = 0;
  States states = 0;
  LookupTable delay;
  LookupTable slew;
};

/// Energy spent inside the cell when a pin's change leads to one of `states`. Entries add up.
struct InternalEnergy {
  int pin = 0;
  States states = 0;
  LookupTable energy;
};

struct CellPin {
  std::string name;
  ByEdge capacitance{};
};

/// A combinational cell with one output.
struct Cell {
  std::string name;
  double area = 0;
  double leakage = 0;
  std::vector<CellPin> inputs;
  std::string output;
  States function = 0;  ///< Repeats beyond the cell's own states.
  std::vector<TimingArc> arcs;
  std::vector<InternalEnergy> energies;

  int pin_count() const { return static_cast<int>(inputs.size()); }
  int state_count() const { return 1 << inputs.size(); }
  /// AND, OR, NAND or NOR of two pins, either of which may be inverted.
  bool is_and_like() const { return pin_count() == 2 && std::popcount(function & 0xF) % 2 == 1; }
  /// The states that a change of `pin` can only reach by changing the output.
  States sensitive_to(int pin) const;
  /// The internal energy when a change of `pin` leads to `state`.
  double energy(int pin, int state, double slew, double load) const;
  /// Its mean over some states, or 0 for none.
  double mean_energy(int pin, States states, double slew, double load) const;
};

/// A plain rising-edge register bit, at the library's typical slew and load.
struct FlipFlop {
  double area = 0;
  double leakage = 0;
  double clock_energy = 0;   ///< In every cycle, the charging of its clock pin included.
  double toggle_energy = 0;  ///< More, in a cycle in which it changes.
};

/// For each logic function that a library offers, its smallest cell, which is what the mapper
/// picks.
struct CellLibrary {
  std::string name;
  double voltage = 0;
  double file_time_unit = 1;  ///< What its first file counts in, as constraint files must.
  double file_capacitance_unit = 1;
  std::vector<Cell> cells;
  std::optional<FlipFlop> flip_flop;

  /// The cell that computes `function`, if any.
  const Cell* find(States function) const;
  /// Throws InputError if there is none.
  const Cell& inverter() const;
  /// Four inverter inputs.
  double typical_load() const;
  /// That of an inverter in a chain where each drives the typical load. Inputs arrive with it.
  double typical_slew() const;
  /// What one edge costs on a net of this capacitance.
  double switching_energy(double capacitance) const { return capacitance * voltage * voltage / 2; }
};

}  // namespace lutra
