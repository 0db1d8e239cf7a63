#include <fmt/format.h>

#include <memory>

#include "circuit/error_metrics.h"
#include "cli/commands.h"
#include "cli/mul.h"
#include "cli/power_options.h"

namespace lutra::cli {

void add_mul_info_command(CLI::App& mul) {
  struct Options {
    std::filesystem::path file;
    LoadOptions load;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *mul.add_subcommand("info", "Error metrics of a multiplier");
  command.footer("Example:\n  lutra mul info mul8u_GJM.blif");
  command.add_option("FILE", options->file, "Multiplier to read")->required();
  add_load_options(command, options->load);
  add_json_flag(command, options->json);
  command.callback([options] {
    const ErrorMetrics metrics = error_metrics(load_and_tell(options->file, options->load));
    const Json result{{"error_rate", metrics.error_rate},
                      {"nmed", metrics.nmed},
                      {"mean_error", metrics.mean_error},
                      {"mae", metrics.mae},
                      {"mse", metrics.mse},
                      {"max_error", metrics.max_error}};
    if (options->json) {
      print_json(result);
      return;
    }
    for (const auto& [key, value] : result.items()) fmt::print("{:<12}{}\n", key, value.dump());
  });
}

}  // namespace lutra::cli
