#pragma once

#include <string>
#include <vector>

#include "circuit/netlist.h"
#include "power/cell_library.h"

namespace lutra {

struct CellInstance {
  const Cell* cell = nullptr;
  std::array<int, kMaxCellInputs> inputs{};  ///< Nets, by pin.
};

/// A circuit of library cells, in topological order. Nets 0 and 1 are those constants; the inputs
/// follow, then the instances' outputs. It points into its library.
struct MappedCircuit {
  static constexpr int kFirstInputNet = 2;

  int input_count = 0;
  std::vector<CellInstance> instances;
  std::vector<int> outputs;

  int first_cell_net() const { return kFirstInputNet + input_count; }
  int net_count() const { return first_cell_net() + static_cast<int>(instances.size()); }
  double area() const;
  double leakage() const;
};

/// Maps a circuit with Yosys's ABC. `ordering` seeds the shuffle of its ports and nodes, to which
/// the result is sensitive. Throws std::runtime_error if ABC is missing or fails.
MappedCircuit synthesise(const Netlist& netlist, const CellLibrary& library, int ordering);

/// A structural Verilog module with the ports `in` and `out`, for other tools. Nets are called n2,
/// n3 and so on, and instances u0, u1 and so on.
std::string format_mapped_verilog(const MappedCircuit& circuit, std::string_view module);

}  // namespace lutra
