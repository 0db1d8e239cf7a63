#pragma once

#include <filesystem>
#include <vector>

#include "power/dataflow.h"
#include "power/hardware.h"
#include "power/power_meter.h"

namespace lutra {

/// Writes into an existing folder, and returns the paths of the multipliers' Verilog files:
/// - multiplier.v, .blif and .txt; multiplier_0.v and so on if there are several. A table gets a
///   Verilog model for simulation, and no BLIF.
/// - dot_unit.v, with a unit for each multiplier, and testbench.v
/// - dot_unit.sdc, and dot_unit.vcd (dot_unit_0.vcd and so on)
/// The meter gives the clock, the load and the library's units. Nothing is synthesised.
std::vector<std::filesystem::path> write_hardware(const std::filesystem::path& folder,
                                                  const Hardware& hardware, const PowerMeter& meter,
                                                  const ArraySettings& array);

}  // namespace lutra
