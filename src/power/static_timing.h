#pragma once

#include <vector>

#include "power/synthesis.h"

namespace lutra {

struct NetTiming {
  ByEdge load{};
  ByEdge slew{};     ///< The worst over the arcs that drive it.
  ByEdge arrival{};  ///< The latest.
};

struct StaticTiming {
  std::vector<NetTiming> nets;
  double delay = 0;  ///< The latest arrival at an output.
};

/// Graph-based static timing without wires. Inputs arrive at time 0, with the library's typical
/// slew.
StaticTiming analyse_timing(const MappedCircuit& circuit, const CellLibrary& library,
                            double output_load);

}  // namespace lutra
