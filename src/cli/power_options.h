#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

#include "cli/commands.h"
#include "power/dataflow.h"
#include "power/multiplier_file.h"
#include "power/power_meter.h"

namespace lutra::cli {

/// --signed, --unsigned, --swap-operands and --top. With `file`, they are refused without it.
void add_load_options(CLI::App& command, LoadOptions& options, CLI::Option* file = nullptr);

/// --liberty, --clock-mhz, --load-ff and --orderings.
void add_power_options(CLI::App& command, PowerSettings& settings);

/// --dataflow and --array.
void add_array_options(CLI::App& command, ArraySettings& array);

/// --costs published|library: whether the analytic model should use characterise_parts.
void add_costs_option(CLI::App& command, bool& from_library);

/// load_multiplier, with the multiplier's notes printed on stderr.
Multiplier load_and_tell(const std::filesystem::path& path, const LoadOptions& options);

}  // namespace lutra::cli
