#include "cli/power_options.h"

#include <fmt/format.h>

#include "circuit/text_lines.h"

namespace lutra::cli {
namespace {

constexpr const char* kPowerGroup = "Power";

}  // namespace

void add_load_options(CLI::App& command, LoadOptions& options, CLI::Option* file) {
  const std::array all = {
      command.add_flag_callback(
          "--signed", [&options] { options.is_signed = true; },
          "Operands and products are in two's complement (default: if the products plainly are)"),
      command
          .add_flag_callback(
              "--unsigned", [&options] { options.is_signed = false; },
              "They are unsigned, whatever the products look like")
          ->excludes("--signed"),
      command.add_flag("--swap-operands", options.swap_operands,
                       "The file's first operand is the weight, not the activation"),
      command
          .add_option("--top", options.top,
                      "The Verilog or BLIF module to read (default: the widest that no other uses)")
          ->type_name("NAME")};
  for (CLI::Option* option : all) {
    option->group("Multiplier files");
    if (file != nullptr) option->needs(file);
  }
}

void add_power_options(CLI::App& command, PowerSettings& settings) {
  command
      .add_option("--liberty", settings.liberty,
                  "Liberty files, plain or gzip (default: a table fitted to ASAP7)")
      ->type_name(kInputFile)
      ->group(kPowerGroup);
  command.add_option("--clock-mhz,--clock", settings.clock_mhz, "Clock frequency in MHz")
      ->check(CLI::Range(0.001, 1e5))
      ->group(kPowerGroup)
      ->capture_default_str();
  command.add_option("--load-ff,--load", settings.load_ff, "Load on each output in fF")
      ->check(CLI::Range(0.0, 1e4))
      ->group(kPowerGroup)
      ->capture_default_str();
  command.add_option("--orderings", settings.orderings.count, "Shuffled syntheses to average over")
      ->check(CLI::Range(1, 256))
      ->group(kPowerGroup)
      ->capture_default_str();
}

void add_array_options(CLI::App& command, ArraySettings& array) {
  add_choice_option<Dataflow>(command, "--dataflow", array.dataflow,
                              {{"weight-stationary", Dataflow::kWeightStationary},
                               {"output-stationary", Dataflow::kOutputStationary}},
                              "The order in which a multiplier sees its operands")
      ->group(kPowerGroup);
  const auto parse = [&array](const std::string& text) {
    const std::size_t cross = text.find_first_of("xX");
    array.rows = parse_number<int>(text.substr(0, cross)).value_or(0);
    array.columns = parse_number<int>(text.substr(cross + 1)).value_or(0);
    if (std::min(array.rows, array.columns) < 1 || std::max(array.rows, array.columns) > 1024) {
      throw CLI::ValidationError("--array",
                                 "give rows x columns, each from 1 to 1024, as in 16x16");
    }
  };
  command
      .add_option_function<std::string>("--array", parse, "The multiplier array: rows x columns")
      ->type_name("RxC")
      ->group(kPowerGroup)
      ->default_str(fmt::format("{}x{}", array.rows, array.columns));
}

void add_costs_option(CLI::App& command, bool& from_library) {
  add_choice_option<bool>(
      command, "--costs", from_library, {{"published", false}, {"library", true}},
      "The AND and adder costs behind model_power: TRAM's, or measured on the cell library");
}

Multiplier load_and_tell(const std::filesystem::path& path, const LoadOptions& options) {
  Multiplier multiplier = load_multiplier(path, options);
  for (const std::string& note : multiplier.notes) {
    fmt::print(stderr, "lutra: note: {}: {}\n", path.string(), note);
  }
  return multiplier;
}

}  // namespace lutra::cli
