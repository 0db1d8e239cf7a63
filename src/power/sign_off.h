#pragma once

#include <string>
#include <vector>

#include "power/dot_unit.h"
#include "power/power_meter.h"

namespace lutra {

/// Constraints for any of a design's units: the clock, inputs and outputs that meet registers, and
/// the output load. They are in the units of the meter's library.
std::string format_sdc(const PowerMeter& meter, const RescaleRanges& ranges);

/// A unit's inputs, in the scope `dot_unit<suffix>`, over a few thousand cycles of its layers' own
/// operands. Each layer gets time in proportion to its multiplications, and at least one dot
/// product.
std::string format_vcd(const Hardware& hardware, const std::vector<DotUnit>& units, int circuit,
                       int lanes, double clock_mhz);

}  // namespace lutra
