#pragma once

#include <cstdint>
#include <vector>

#include "circuit/netlist.h"

namespace lutra {

/// Random approximate multipliers of the kind that a search visits: any tree, with partial products
/// dropped and adders replaced by constants, wires and ORs. Those at even places are small, with 3
/// to 6 bits an operand and 15 to 120 gates; the others have 7 or 8 bits an operand.
std::vector<Netlist> varied_multipliers(int count, std::uint64_t seed);

}  // namespace lutra
