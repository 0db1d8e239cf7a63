#include <fmt/format.h>

#include <memory>

#include "cli/model_commands.h"
#include "report/table.h"

namespace lutra::cli {
namespace {

struct BenchOptions {
  BenchJob job;
  std::filesystem::path multiplier;
  bool json = false;
};

void bench(BenchOptions& options) {
  if (!options.multiplier.empty()) {
    options.job.multiplier = load_for_network(options.multiplier, {}, std::nullopt);
  }
  const Json result = training_module().bench(options.job);
  if (options.json) {
    print_json(result);
    return;
  }
  fmt::print("{}; {}; {} threads\n", result["model"].get<std::string>(),
             result["kernel"].get<std::string>(), result["threads"].get<int>());
  Table table = {{"case", "Lutra", "baseline", "", "ratio", "target"}};
  for (const Json& row : result["rows"]) {
    table.push_back(
        {row["case"],
         fmt::format("{:.5g} {}", row["value"].get<double>(), row["unit"].get<std::string>()),
         fmt::format("{:.5g}", row["baseline_value"].get<double>()), row["baseline"],
         fmt::format("{:.4g}", row["ratio"].get<double>()), row["target"]});
  }
  fmt::print("{}", text_table(table));
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  ModelInputs& inputs = options->job.inputs;
  inputs.model = LUTRA_EXAMPLES "/fashion-cnn.onnx";
  inputs.data = LUTRA_EXAMPLES "/fashion-mnist";
  CLI::App& command = *app.add_subcommand("bench", "Time the fast paths beside their baselines");
  command.footer("Example: lutra bench resnet20.onnx --data cifar10 --multiplier mul8u_GJM.blif");
  command.add_option("model", inputs.model, "An ONNX model (default: the example, with its data)");
  add_input_options(command, inputs);
  command.add_option("--multiplier", options->multiplier,
                     "For the whole-model case (default: 8x8 less six columns)");
  command.add_flag("--quick", options->job.quick,
                   "Check that each case runs; the figures mean little");
  add_json_flag(command, options->json);
  command.callback([options] { bench(*options); });
}

}  // namespace lutra::cli
