#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "circuit/multiplier.h"

namespace lutra {

struct HeatMapAxis {
  std::string title;
  int cells = 0;
  std::int64_t first = 0;  ///< The values that its ends are marked with.
  std::int64_t last = 0;
};

struct HeatMap {
  HeatMapAxis x;
  HeatMapAxis y;
  std::vector<double> values;  ///< Row by row, from the bottom.
};

/// Negative values are blue, 0 is white and positive ones are red, with a scale beside them.
std::string svg_heat_map(const HeatMap& map);

/// Each product less the exact one. An operand wider than 8 bits is sampled at 256 values.
HeatMap error_map(const Multiplier& multiplier);

}  // namespace lutra
