#include "cli/power_options.h"

#include <fmt/format.h>

namespace lutra::cli {

void add_load_options(CLI::App& command, LoadOptions& options) {
  auto* const as_signed = command.add_flag_callback(
      "--signed", [&options] { options.is_signed = true; },
      "Operands and products are in two's complement (default: if the products plainly are)");
  command
      .add_flag_callback(
          "--unsigned", [&options] { options.is_signed = false; },
          "They are unsigned, whatever the products look like")
      ->excludes(as_signed);
  command.add_flag("--swap-operands", options.swap_operands,
                   "The file's first operand is the weight, not the activation");
  command.add_option("--top", options.top,
                     "The Verilog or BLIF module to read (default: the widest that no other uses)");
}

Multiplier load_and_tell(const std::filesystem::path& path, const LoadOptions& options) {
  Multiplier multiplier = load_multiplier(path, options);
  for (const std::string& note : multiplier.notes) {
    fmt::print(stderr, "lutra: note: {}: {}\n", path.string(), note);
  }
  return multiplier;
}

}  // namespace lutra::cli
