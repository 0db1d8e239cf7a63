#include <fmt/format.h>

#include <memory>

#include "base/files.h"
#include "base/installation.h"
#include "cli/model_commands.h"
#include "gemv/code_kernels.h"
#include "llm/comparison.h"
#include "report/table.h"

namespace lutra::cli {
namespace {

struct BenchOptions {
  BenchJob job;
  std::filesystem::path multiplier;
  bool llm = false;
  llm::ComparisonParams comparison;
  bool json = false;
};

Json bench_llm(BenchOptions& options) {
  llm::ComparisonParams& params = options.comparison;
  const ModelInputs& inputs = options.job.inputs;
  if (extension_of(inputs.model) == ".gguf") params.model = inputs.model;
  params.quick = options.job.quick;
  params.parallel = thread_pool(inputs.threads);
  params.progress = inputs.progress;
  Json rows;
  for (const llm::ComparisonRow& row : llm::compare_speed(params)) {
    rows.push_back({{"case", row.name},
                    {"value", row.value},
                    {"unit", "tokens/s"},
                    {"baseline", row.baseline},
                    {"baseline_value", row.baseline_value},
                    {"ratio", row.value / row.baseline_value},
                    {"target", row.target}});
  }
  return {{"model",
           params.model.empty() ? params.shape + " shape, seeded weights" : params.model.string()},
          {"kernel", gemv_target()},
          {"threads", params.parallel.threads},
          {"rows", rows}};
}

Json bench_network(BenchOptions& options) {
  if (!options.multiplier.empty()) {
    options.job.multiplier = load_for_network(options.multiplier, {}, std::nullopt);
  }
  return training_module().bench(options.job);
}

void bench(BenchOptions& options) {
  const bool llm = options.llm || options.comparison.depth > 0 ||
                   !options.comparison.peers.empty() ||
                   extension_of(options.job.inputs.model) == ".gguf";
  const Json result = llm ? bench_llm(options) : bench_network(options);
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
  const std::filesystem::path examples = installed_path("share/lutra/examples");
  inputs.model = examples / "fashion-cnn.onnx";
  inputs.data = examples / "fashion-mnist";
  CLI::App& command = *app.add_subcommand("bench", "Time the fast paths beside their baselines");
  command.footer(
      "Example:\n  lutra bench resnet20.onnx --data cifar10 --multiplier mul8u_GJM.blif");
  command
      .add_option("model", inputs.model,
                  "An ONNX or GGUF model (default: the example, with its data)")
      ->type_name(kInputFile);
  add_input_options(command, inputs);
  command
      .add_option("--multiplier", options->multiplier,
                  "For the whole-model case (default: 8x8 less six columns)")
      ->type_name(kInputFile);
  command.add_flag("--quick", options->job.quick,
                   "Check that each case runs; the figures mean little");
  llm::ComparisonParams& comparison = options->comparison;
  command.add_flag("--llm", options->llm, "Time LLM inference on seeded models");
  command
      .add_option(
          "--peer", comparison.peers,
          "Time LLM inference beside this llama-bench, of llama.cpp or ik_llama.cpp; repeatable")
      ->allow_extra_args(false)
      ->check(CLI::ExistingFile);
  command.add_option("--shape", comparison.shape, "Of the seeded LLMs")
      ->check(CLI::IsMember({"1.1b", "7b"}))
      ->capture_default_str();
  command.add_option("--types", comparison.types, "Of the seeded LLMs' weights")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str();
  command.add_option("--depth", comparison.depth, "Time LLMs with this many tokens of context")
      ->check(CLI::Range(0, 1 << 17));
  add_json_flag(command, options->json);
  command.callback([options] { bench(*options); });
}

}  // namespace lutra::cli
