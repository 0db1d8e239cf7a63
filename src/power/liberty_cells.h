#pragma once

#include <optional>

#include "power/cell_library.h"
#include "power/liberty_syntax.h"

namespace lutra::liberty {

/// Reads the cells of one library, in our units. Every call may throw InputError.
class CellReader {
 public:
  explicit CellReader(const Group& library);

  double voltage() const { return voltage_; }
  double time_unit() const { return time_unit_; }
  double capacitance_unit() const { return capacitance_unit_; }
  /// Name, area, pins and function, if it is a logic cell that the mapper can use.
  std::optional<Cell> outline(const Group& cell) const;
  /// Adds timing and power to an outline.
  void add_tables(const Group& cell, Cell& outline) const;
  /// If it is a plain rising-edge flip-flop. `logic` gives the slew and load.
  std::optional<FlipFlop> flip_flop(const Group& cell, const CellLibrary& logic) const;

 private:
  LookupTable table(const Group& owner, std::string_view kind, double unit) const;
  ByEdge capacitance(const Group& pin) const;
  double leakage(const Group& cell, const Variables& variables) const;
  void add_arcs(const Group& output, const Variables& variables, int pin, Cell& cell) const;
  void add_energies(const Group& owner, const Variables& variables, int pin, Cell& cell) const;

  /// By whether they are for power, and by name.
  std::map<std::pair<bool, std::string_view>, const Group*> templates_;
  double default_capacitance_;
  double default_leakage_;
  // The size of each of the file's units, in ours.
  double time_unit_;
  double capacitance_unit_ = 0;
  double leakage_unit_;
  double energy_unit_ = 0;
  double voltage_ = 0;
};

}  // namespace lutra::liberty
