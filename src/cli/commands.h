#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <set>
#include <string>

#include "cli/file_options.h"
#include "cli/number_options.h"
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

/// An option that takes one of a few words. The help shows `value` as the default.
template <typename Value>
CLI::Option* add_choice_option(CLI::App& command, const std::string& name, Value& value,
                               const std::map<std::string, Value>& choices,
                               const std::string& help) {
  CLI::Option* const option = command.add_option_function<std::string>(
      name, [&value, choices](const std::string& word) { value = choices.at(word); }, help);
  option->check(CLI::IsMember(choices));
  for (const auto& [word, choice] : choices) {
    if (choice == value) option->default_str(word);
  }
  return option;
}

/// For a command that only holds others: it takes one of them, and without any shows its help.
void require_subcommand(CLI::App& command);

/// Those of the program and of every command under it.
std::set<CLI::Option*> all_options(CLI::App& program);

void print_json(const Json& object);

}  // namespace lutra::cli
