#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <map>
#include <string>

#include "power/dataflow.h"
#include "power/multiplier_file.h"
#include "power/power_meter.h"

namespace lutra::cli {

/// An option that takes one of a few words. The help shows `value` as the default.
template <typename Value>
void add_choice_option(CLI::App& command, const std::string& name, Value& value,
                       const std::map<std::string, Value>& choices, const std::string& help) {
  CLI::Option* const option = command.add_option_function<std::string>(
      name, [&value, choices](const std::string& word) { value = choices.at(word); }, help);
  option->check(CLI::IsMember(choices));
  for (const auto& [word, choice] : choices) {
    if (choice == value) option->default_str(word);
  }
}

/// --signed, --unsigned, --swap-operands and --top.
void add_load_options(CLI::App& command, LoadOptions& options);

/// --liberty, --clock-mhz, --load-ff and --orderings.
void add_power_options(CLI::App& command, PowerSettings& settings);

/// --dataflow and --array.
void add_array_options(CLI::App& command, ArraySettings& array);

/// --costs published|library: whether the analytic model should use characterise_parts.
void add_costs_option(CLI::App& command, bool& from_library);

/// load_multiplier, with the multiplier's notes printed on stderr.
Multiplier load_and_tell(const std::filesystem::path& path, const LoadOptions& options);

}  // namespace lutra::cli
