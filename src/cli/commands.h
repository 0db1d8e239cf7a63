#pragma once

#include <CLI/CLI.hpp>

#include "cli/file_options.h"
#include "search/json_file.h"

namespace lutra::cli {

// Each adds its subcommand, whose callback does the work.
void add_bench_command(CLI::App& app);
void add_design_commands(CLI::App& app);
void add_eval_command(CLI::App& app);
void add_llm_command(CLI::App& app);
void add_inspect_command(CLI::App& app);
void add_mul_command(CLI::App& app);
void add_sim_command(CLI::App& app);

/// Options that read the same in every command.
void add_json_flag(CLI::App& command, bool& json);
void add_threads_option(CLI::App& command, int& threads);
void add_seed_option(CLI::App& command, std::uint64_t& seed);

void print_json(const Json& object);

}  // namespace lutra::cli
