#pragma once

#include <CLI/CLI.hpp>

namespace lutra::cli {

/// Adds `info` to the `mul` command.
void add_mul_info_command(CLI::App& mul);

}  // namespace lutra::cli
