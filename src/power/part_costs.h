#pragma once

#include "circuit/generators.h"
#include "power/power_meter.h"

namespace lutra {

/// The measured power of a half and a full adder over that of an AND gate, each synthesised alone
/// and driven by uniform random bits.
PartCosts characterise_parts(const PowerMeter& meter);

}  // namespace lutra
