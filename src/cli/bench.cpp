#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/installation.h"
#include "cli/model_commands.h"
#include "csram/bench_simulator.h"
#include "gemv/code_kernels.h"
#include "llm/comparison.h"
#include "report/table.h"
#include "search/bench_circuits.h"

namespace lutra::cli {
namespace {

struct BenchOptions {
  Bench bench;
  BenchJob job;
  std::filesystem::path multiplier;
  bool llm = false;
  llm::ComparisonParams comparison;
  bool json = false;
};

/// What was timed, and on which kernel.
struct Subject {
  std::string model;
  std::string kernel;
};

Subject bench_llm(BenchOptions& options, const Parallel& parallel) {
  llm::ComparisonParams& params = options.comparison;
  const std::filesystem::path& model = options.job.inputs.model;
  if (extension_of(model) == ".gguf") params.model = model;
  params.parallel = parallel;
  llm::compare_speed(options.bench, params);
  return {params.model.empty() ? params.shape + " shape, seeded weights" : params.model.string(),
          gemv_target()};
}

Subject bench_the_rest(BenchOptions& options, const Parallel& parallel) {
  if (!options.multiplier.empty()) {
    options.job.multiplier = load_for_network(options.multiplier, {}, std::nullopt);
  }
  const std::string kernel = training_module().bench(options.job, options.bench);
  bench_circuits(options.bench, parallel);
  if (options.bench.wants("simulator")) csram::bench_simulator(options.bench, parallel);
  return {options.job.inputs.model.filename(), kernel};
}

void bench(BenchOptions& options) {
  const bool llm = options.llm || options.comparison.depth > 0 ||
                   !options.comparison.peers.empty() ||
                   extension_of(options.job.inputs.model) == ".gguf";
  if (llm && !options.bench.only.empty()) {
    throw InputError("--only does not apply to language models; use --types");
  }
  options.bench.progress = options.job.inputs.progress;
  const Parallel parallel = thread_pool(options.job.inputs.threads);
  const Subject subject = (llm ? bench_llm : bench_the_rest)(options, parallel);
  Json rows = Json::array();
  Table table = {{"case", "Lutra", "baseline", "", "ratio", "target"}};
  for (const BenchRow& row : options.bench.rows) {
    const double ratio = row.value / row.baseline_value;
    rows.push_back({{"case", row.name},
                    {"value", row.value},
                    {"unit", row.unit},
                    {"baseline", row.baseline},
                    {"baseline_value", row.baseline_value},
                    {"ratio", ratio},
                    {"target", row.target}});
    table.push_back({row.name, fmt::format("{:.5g} {}", row.value, row.unit),
                     fmt::format("{:.5g}", row.baseline_value), row.baseline,
                     fmt::format("{:.4g}", ratio), row.target});
  }
  if (options.json) {
    print_json({{"model", subject.model},
                {"kernel", subject.kernel},
                {"threads", parallel.threads},
                {"rows", rows}});
  } else {
    fmt::print("{}; {}; {} threads\n{}", subject.model, subject.kernel, parallel.threads,
               text_table(table));
  }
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
  command.add_flag("--quick", options->bench.quick,
                   "Check that each case runs; the figures mean little");
  command.add_option("--only", options->bench.only, "Time only these groups of cases")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(
          {"kernels", "layers", "models", "training", "circuits", "power", "simulator"}));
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
