#pragma once

#include <string>

#include "search/circuit_plan.h"

namespace lutra {

/// The partial products by row and column, with each row's digits, above each column's adders.
std::string svg_dot_diagram(const CircuitPlan& plan);

}  // namespace lutra
