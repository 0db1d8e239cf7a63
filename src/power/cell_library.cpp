#include "power/cell_library.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"

namespace lutra {
namespace {

/// The two points of an axis nearest to a value, and how far it is from the first to the second.
struct AxisPlace {
  std::size_t low = 0;
  std::size_t high = 0;
  double fraction = 0;
};

AxisPlace locate(const std::vector<double>& axis, double value) {
  if (axis.size() == 1) return {};
  const std::size_t high = std::upper_bound(axis.begin() + 1, axis.end() - 1, value) - axis.begin();
  return {high - 1, high, (value - axis[high - 1]) / (axis[high] - axis[high - 1])};
}

}  // namespace

double LookupTable::at(double slew, double load) const {
  const AxisPlace row = locate(slews, slew);
  const AxisPlace column = locate(loads, load);
  const auto along_row = [&](std::size_t r) {
    const double* const cells = &values[r * loads.size()];
    return std::lerp(cells[column.low], cells[column.high], column.fraction);
  };
  return std::lerp(along_row(row.low), along_row(row.high), row.fraction);
}

States Cell::sensitive_to(int pin) const {
  const States where_low = (function ^ (function >> (1 << pin))) & ~kPinStates[pin];
  return where_low | where_low << (1 << pin);
}

double Cell::energy(int pin, int state, double slew, double load) const {
  double sum = 0;
  for (const InternalEnergy& entry : energies) {
    if (entry.pin == pin && holds(entry.states, state)) sum += entry.energy.at(slew, load);
  }
  return sum;
}

double Cell::mean_energy(int pin, States states, double slew, double load) const {
  double sum = 0;
  for (const InternalEnergy& entry : energies) {
    if (entry.pin == pin) sum += std::popcount(entry.states & states) * entry.energy.at(slew, load);
  }
  return states == 0 ? 0 : sum / std::popcount(states);
}

const Cell* CellLibrary::find(States function) const {
  const auto found = std::ranges::find(cells, function, &Cell::function);
  return found == cells.end() ? nullptr : &*found;
}

const Cell& CellLibrary::inverter() const {
  if (const Cell* const cell = find(~kPinStates[0])) return *cell;
  throw InputError("the cell library has no inverter; give --liberty all of its files");
}

double CellLibrary::typical_load() const {
  const ByEdge& capacitance = inverter().inputs[0].capacitance;
  return 2 * (capacitance[0] + capacitance[1]);
}

double CellLibrary::typical_slew() const {
  const std::vector<TimingArc>& arcs = inverter().arcs;
  double slew = 0;
  for (int stage = 0; stage < 8; ++stage) {
    double sum = 0;
    for (const TimingArc& arc : arcs) sum += arc.slew.at(slew, typical_load());
    slew = sum / static_cast<double>(arcs.size());
  }
  return slew;
}

}  // namespace lutra
