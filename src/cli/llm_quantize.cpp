#include <fmt/format.h>

#include "base/stopwatch.h"
#include "cli/llm.h"
#include "llm/quantize.h"

namespace lutra::cli {
namespace {

struct LlmQuantizeOptions {
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path plan;
  int bits = 0;
  llm::QuantizeParams params;
  int threads = 0;
  bool json = false;
};

void quantize_llm(LlmQuantizeOptions& options) {
  const Stopwatch clock;
  const llm::ModelFile file(options.input);
  const int layers = file.config().layers;
  const llm::WidthPlan plan = options.plan.empty() ? llm::uniform_plan(layers, options.bits)
                                                   : llm::read_plan(options.plan, layers);
  if (std::ranges::any_of(plan, [&](const auto& entry) { return file.bits(entry.first) < 8; })) {
    fmt::print(stderr, "note: the input is already below 8 bits; a 16-bit one would lose less\n");
  }
  options.params.parallel = thread_pool(options.threads);
  options.params.progress = stderr_progress();
  const llm::QuantizeResult result =
      llm::quantize_model(file, plan, options.output, options.params);
  if (options.json) {
    print_json({{"file", options.output.string()},
                {"bytes", result.bytes},
                {"bits_per_weight", result.bits_per_weight},
                {"seconds", clock.seconds()}});
    return;
  }
  fmt::print("{}: {:.1f} MB, {:.2f} bits a weight with the scales\n", options.output.string(),
             result.bytes / 1e6, result.bits_per_weight);
}

}  // namespace

void add_llm_quantize_command(CLI::App& llm) {
  const auto options = std::make_shared<LlmQuantizeOptions>();
  CLI::App& command = *llm.add_subcommand("quantize", "Write a model at 2 to 8 bits");
  command.footer(
      "Example:\n  lutra llm quantize examples/llm/stories.gguf stories-3.gguf --bits 3");
  command.add_option("input", options->input, "A GGUF file, best at 16 bits")
      ->type_name(kInputFile)
      ->required();
  command.add_option("output", options->output, "The GGUF file to write")
      ->type_name(kOutputFile)
      ->required();
  CLI::App& widths = *command.add_option_group("+Widths");
  widths
      .add_option("--bits", options->bits,
                  "2 to 8, for every layer; the output matrix gets at least 6")
      ->check(CLI::Range(kMinCodeBits, kMaxCodeBits));
  widths.add_option("--plan", options->plan, "Instead: a JSON file with a width for each layer")
      ->type_name(kInputFile);
  widths.require_option(1);
  command.add_flag("!--no-calibration", options->params.calibrate,
                   "Do not run the model first: less memory and time, more error");
  add_seed_option(command, options->params.seed);
  add_threads_option(command, options->threads);
  add_json_flag(command, options->json);
  command.callback([options] { quantize_llm(*options); });
}

}  // namespace lutra::cli
