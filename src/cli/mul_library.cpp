#include <fmt/format.h>

#include <memory>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/mul.h"
#include "cli/power_options.h"
#include "power/fitted_library.h"
#include "power/part_costs.h"

namespace lutra::cli {

void add_mul_library_command(CLI::App& mul) {
  struct Options {
    PowerSettings power;
    std::filesystem::path fitted;
    std::string name = "library";
    std::string credit;
    int threads = 0;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *mul.add_subcommand("library", "Describe a cell library, or fit a compact table to it");
  command.footer("Example:\n  lutra mul library --liberty osu018_stdcells.lib");
  add_power_options(command, options->power);
  auto* const fit =
      command
          .add_option("--fit", options->fitted, "Write a table in the built-in library's format")
          ->type_name(kOutputFile);
  command.add_option("--name", options->name, "The table's name")->needs(fit);
  command
      .add_option("--credit", options->credit,
                  "Where the library comes from, for the table's heading")
      ->needs(fit);
  add_threads_option(command, options->threads);
  add_json_flag(command, options->json);
  command.callback([options] {
    const PowerMeter meter(options->power, thread_pool(options->threads));
    const CellLibrary& library = meter.library();
    if (!options->fitted.empty()) {
      write_file(options->fitted,
                 fit_library(library, options->name + " (fitted)", options->credit));
    }
    const PartCosts costs = characterise_parts(meter);
    print_figures(fmt::format("Library: {}", library.name), {{"library", library.name}},
                  {{"logic_functions", library.cells.size()},
                   {"voltage", library.voltage},
                   {"input_slew_ps", library.typical_slew()},
                   {"and_cost", costs.and_gate},
                   {"half_adder_cost", costs.half_adder},
                   {"full_adder_cost", costs.full_adder}},
                  options->json);
  });
}

}  // namespace lutra::cli
