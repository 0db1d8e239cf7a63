#pragma once

#include <string>
#include <vector>

#include "power/dot_unit.h"

namespace lutra {

/// The module `testbench`, with all its data inside. It checks each multiplier on all inputs, and
/// each unit on the expected accumulators and results of each of its layers. It prints PASS, or
/// stops with $fatal. `lanes` is what format_unit_verilog was given.
std::string format_testbench(const Hardware& hardware, const std::vector<DotUnit>& units,
                             int lanes);

}  // namespace lutra
