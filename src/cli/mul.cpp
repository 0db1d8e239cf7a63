#include "cli/mul.h"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "circuit/generators.h"
#include "cli/commands.h"
#include "cli/power_options.h"
#include "power/part_costs.h"
#include "search/tram_mapping.h"
#include "search/tram_model.h"

namespace lutra::cli {
namespace {

constexpr const char* kMulOutputHelp = "File to write: .v, .blif, .txt, .npy, .bin or .h";

void add_tree_option(CLI::App& command, Tree& tree) {
  add_choice_option<Tree>(
      command, "--tree", tree,
      {{"dadda", Tree::kDadda}, {"wallace", Tree::kWallace}, {"array", Tree::kArray}},
      "How the partial products are added");
}

/// Saves the multiplier, and prints what was saved along with `figures`.
void save_and_tell(const std::filesystem::path& path, const Multiplier& multiplier, bool json,
                   const Json& figures = Json::object()) {
  save_multiplier(path, multiplier);
  const Operands& operands = multiplier.operands;
  print_figures(
      fmt::format("Wrote {}: {} {}", path.string(), operands.name(),
                  operands.is_signed ? "signed" : "unsigned"),
      {{"file", path.string()}, {"bits", operands.name()}, {"signed", operands.is_signed}}, figures,
      json);
}

void add_mul_gen_command(CLI::App& mul) {
  struct Options {
    std::string bits;
    bool is_signed = false;
    GeneratorParams params;
    std::filesystem::path output;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *mul.add_subcommand("gen", "Generate an exact or truncated multiplier");
  command.footer("Example:\n  lutra mul gen --bits 8 --truncate 6 -o mul8_t6.v");
  command
      .add_option("--bits", options->bits,
                  "Widths from 2 to 16: 8, or weight x activation as in 4x5")
      ->type_name("B|WxA")
      ->required();
  add_tree_option(command, options->params.tree);
  command.add_option("--truncate", options->params.truncate, "Low columns to leave out");
  command.add_flag("--signed", options->is_signed, "Two's complement, in the Baugh-Wooley form");
  command.add_option("-o,--output", options->output, kMulOutputHelp)
      ->type_name(kOutputFile)
      ->required();
  add_json_flag(command, options->json);
  command.callback([options] {
    options->params.operands = parse_operands(options->bits, kMaxOperandBits);
    options->params.operands.is_signed = options->is_signed;
    save_and_tell(options->output, generate_multiplier(options->params), options->json);
  });
}

void add_mul_map_command(CLI::App& mul) {
  struct Options {
    std::vector<double> theta;
    std::string bits = "8";
    Tree tree = Tree::kDadda;
    bool library_costs = false;
    PowerSettings power;
    int threads = 0;
    std::filesystem::path output;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *mul.add_subcommand("map", "Turn TRAM's theta into a circuit");
  command.footer("Example:\n  lutra mul map --theta 1,1,1,1,0.17,0.2,0.19,0.15 -o mul8_tram.v");
  const auto take_theta = [options = options.get()](const std::vector<std::string>& lists) {
    for (const std::string& list : lists)
      std::ranges::copy(parse_list(list, "--theta"), std::back_inserter(options->theta));
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--theta", take_theta, "For each low column, from 0 (exact) to 1 (removed)")
      ->type_name("X,")
      ->required();
  command
      .add_option("--bits", options->bits, "Widths from 2 to 8, or weight x activation as in 4x5")
      ->type_name("B|WxA")
      ->capture_default_str();
  add_tree_option(command, options->tree);
  add_costs_option(command, options->library_costs);
  add_power_options(command, options->power);
  add_threads_option(command, options->threads);
  command.add_option("-o,--output", options->output, kMulOutputHelp)
      ->type_name(kOutputFile)
      ->required();
  add_json_flag(command, options->json);
  command.callback([options] {
    const Operands operands = parse_operands(options->bits, 8);
    const PartCosts costs =
        options->library_costs
            ? characterise_parts(PowerMeter(options->power, thread_pool(options->threads)))
            : PartCosts{};
    const ThetaMapping mapping = map_theta(operands, options->theta, options->tree);
    save_and_tell(options->output, mapping.multiplier, options->json,
                  {{"mse_to_target", mapping.mse_to_target},
                   {"exact_mse", mapping.exact_mse},
                   {"dropped_columns", mapping.dropped_columns},
                   {"cut_outputs", mapping.cut_outputs},
                   {"model_power", model_power(operands, options->theta, costs)}});
  });
}

void add_mul_convert_command(CLI::App& mul) {
  struct Options {
    std::filesystem::path input;
    std::filesystem::path output;
    LoadOptions load;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *mul.add_subcommand("convert", "Write a multiplier in another format");
  command.footer("Example:\n  lutra mul convert mul8u_GJM.v mul8u_GJM.npy");
  command.add_option("input", options->input, "Multiplier to read")
      ->type_name(kInputFile)
      ->required();
  command.add_option("output", options->output, kMulOutputHelp)->type_name(kOutputFile)->required();
  add_load_options(command, options->load);
  add_json_flag(command, options->json);
  command.callback([options] {
    save_and_tell(options->output, load_and_tell(options->input, options->load), options->json);
  });
}

}  // namespace

void print_figures(std::string_view heading, Json subject, const Json& figures, bool json) {
  if (json) {
    subject.update(figures);
    print_json(subject);
    return;
  }
  fmt::print("{}\n", heading);
  for (const auto& [key, value] : figures.items())
    fmt::print("  {:<17}{:.6g}\n", key, value.get<double>());
}

void add_mul_command(CLI::App& app) {
  CLI::App& mul = *app.add_subcommand("mul", "Generate, convert and measure multipliers");
  mul.footer("Example:\n  lutra mul gen --bits 8 --truncate 6 -o t6.v && lutra mul info t6.v");
  require_subcommand(mul);
  add_mul_info_command(mul);
  add_mul_gen_command(mul);
  add_mul_map_command(mul);
  add_mul_convert_command(mul);
  add_mul_library_command(mul);
}

}  // namespace lutra::cli
