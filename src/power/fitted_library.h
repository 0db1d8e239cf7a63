#pragma once

#include <string>
#include <string_view>

#include "power/cell_library.h"

namespace lutra {

/// A library boiled down to a short text: four coefficients for each delay, slew and energy of each
/// pin and edge. `credit` goes into the heading, a comment line for each of its lines.
std::string fit_library(const CellLibrary& library, std::string_view name, std::string_view credit);

/// Reads what fit_library writes. Throws InputError.
CellLibrary parse_fitted_library(std::string_view text);

/// The default library, fitted to ASAP7.
CellLibrary built_in_library();

}  // namespace lutra
