#pragma once

#include <CLI/CLI.hpp>

namespace lutra::cli {

/// Sets the layout of --help and of usage errors. Commands that are added afterwards inherit it.
void set_help_format(CLI::App& program);

}  // namespace lutra::cli
