#pragma once

#include <vector>

#include "circuit/netlist.h"
#include "power/stimulus.h"

namespace lutra {

/// How often a node toggles over a whole stimulus.
struct Toggles {
  std::int64_t all = 0;
  std::int64_t settled = 0;  ///< Without glitches.
};

/// Toggles by node, if each gate passes on every change after one unit of time.
std::vector<Toggles> unit_delay_toggles(const Netlist& netlist, const Stimulus& stimulus);

}  // namespace lutra
