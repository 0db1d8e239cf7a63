#include "cli/commands.h"

#include <fmt/format.h>

#include "base/error.h"
#include "cli/program.h"

namespace lutra::cli {

void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON object on stdout");
}

void add_threads_option(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(1, 1024));
}

void add_seed_option(CLI::App& command, std::uint64_t& seed) {
  command.add_option("--seed", seed, "Seed for every random choice")->capture_default_str();
}

void require_subcommand(CLI::App& command) {
  // With a minimum of one, a misspelt command would be reported as a missing one.
  command.require_subcommand(0, 1);
  command.callback([&command] {
    if (!command.get_subcommands().empty()) return;
    const std::string above = command.get_parent() == nullptr ? "" : "lutra";
    throw InputError("a command is missing\n\n" + CLI::detail::trim_copy(command.help(above)));
  });
}

std::set<CLI::Option*> all_options(CLI::App& program) {
  std::set<CLI::Option*> options;
  std::vector<CLI::App*> commands = {&program};
  for (std::size_t next = 0; next < commands.size(); ++next) {
    CLI::App& command = *commands[next];
    for (CLI::Option* option : command.get_options()) options.insert(option);
    for (CLI::App* inner : command.get_subcommands({})) commands.push_back(inner);
  }
  return options;
}

void print_json(const Json& object) {
  if (caller().results != nullptr) {
    *caller().results = object;
    return;
  }
  fmt::print("{}", json_text(object));
}

}  // namespace lutra::cli
