#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "power/dot_unit.h"

namespace lutra {

/// The combinational module `dot_rescale`.
std::string format_rescale_verilog(const RescaleRanges& ranges);

/// The inputs of a unit that a rescale starts from, besides `finish` and `lane`.
std::vector<Port> rescale_parameter_ports(const RescaleRanges& ranges);

/// All inputs of a unit but its clock, in order.
std::vector<Port> unit_input_ports(const DotUnit& unit, const RescaleRanges& ranges, int lanes);

/// The registered module `dot_unit<suffix>` and its adders. It uses `dot_rescale` and
/// `multiplier<suffix>`. `lanes` is the default of its parameter LANES.
std::string format_unit_verilog(const DotUnit& unit, const RescaleRanges& ranges,
                                std::string_view suffix, int lanes);

/// `multiplier<suffix>` as a look-up, for simulating a multiplier that has no circuit.
std::string format_table_verilog(const DotUnit& unit, std::string_view suffix);

/// A Verilog constant that holds `values` at `bits` each, the first lowest.
std::string packed_constant(const std::vector<std::int64_t>& values, int bits);

/// Statements that fill `array[weight code]` with that weight's products, packed by activation
/// code.
std::string format_table_rows(const DotUnit& unit, std::string_view array);

}  // namespace lutra
