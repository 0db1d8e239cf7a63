#pragma once

#include <string_view>

#include "cli/commands.h"

namespace lutra::cli {

// Each adds its subcommand to `mul`.
void add_mul_info_command(CLI::App& mul);
void add_mul_library_command(CLI::App& mul);

/// Prints `heading` and a line for each number in `figures`, or as JSON, `subject` and `figures`.
void print_figures(std::string_view heading, Json subject, const Json& figures, bool json);

}  // namespace lutra::cli
