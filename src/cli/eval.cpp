#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "circuit/generators.h"
#include "cli/llm.h"
#include "cli/model_commands.h"

namespace lutra::cli {
namespace {

struct EvalOptions {
  EvalJob job;
  std::optional<Operands> operands;
  std::filesystem::path multiplier;
  LoadOptions load;
  bool json = false;
};

/// A language model's design folder holds only the codes: the rest comes from the file that it
/// names.
void evaluate_llm(const EvalOptions& options) {
  const ModelInputs& inputs = options.job.inputs;
  if (!options.multiplier.empty() || options.operands || options.job.integer || inputs.limit > 0 ||
      inputs.device != "cpu" || !options.job.logits.empty()) {
    throw InputError(
        inputs.model,
        "a language model's design takes only --data here; see `lutra llm perplexity`");
  }
  LlmPerplexityOptions scoring;
  scoring.model = options.job.reference.empty()
                      ? read_design(inputs.model).value("/inputs/0/file"_json_pointer, "")
                      : options.job.reference.string();
  scoring.threads = inputs.threads;
  scoring.json = options.json;
  scoring.text = inputs.data;
  scoring.multiplier = inputs.model;
  score_llm(scoring);
}

void evaluate(EvalOptions& options) {
  const std::filesystem::path& model = options.job.inputs.model;
  if (is_directory(model) && is_llm_design(read_design(model))) {
    evaluate_llm(options);
    return;
  }
  refuse_llm(model, "`lutra llm perplexity`");
  if (!options.multiplier.empty()) {
    options.job.multiplier = load_for_network(options.multiplier, options.load, options.operands);
  } else if (options.operands) {
    options.operands->is_signed = options.load.is_signed.value_or(false);
    options.job.multiplier = generate_multiplier({*options.operands});
  } else if (options.load.is_signed || options.load.swap_operands) {
    throw InputError("--signed, --unsigned and --swap-operands need --bits or --multiplier");
  }
  const Json result = training_module().evaluate(options.job);
  if (result.contains("diagnosis")) {
    fmt::print(stderr, "lutra: {}: {}\n", model.string(), result["diagnosis"].get<std::string>());
  }
  if (options.json) {
    print_json(result);
    return;
  }
  fmt::print("{:<12}{:.2f}% of {} examples\n", result["metric"].get<std::string>(),
             result["top1"].get<double>(), result["images"].get<int>());
  if (result.contains("rmse")) fmt::print("RMSE        {:.4g}\n", result["rmse"].get<double>());
  if (result.contains("divergence")) {
    fmt::print("float       {:.2f}%; agreement {:.2f}%, divergence {:.2g}\n",
               result["float_top1"].get<double>(), result["agreement"].get<double>(),
               result["divergence"].get<double>());
  }
  fmt::print("arithmetic  {}\n", result["arithmetic"].get<std::string>());
  if (result.contains("calibrated_on")) {
    fmt::print("calibrated  on {}\n", result["calibrated_on"].get<std::string>());
  }
  fmt::print("kernel      {}, {:.0f} images/s\n", result["kernel"].get<std::string>(),
             result["images_per_second"].get<double>());
}

}  // namespace

void add_eval_command(CLI::App& app) {
  const auto options = std::make_shared<EvalOptions>();
  CLI::App& command = *app.add_subcommand("eval", "Score a model or a design on test data");
  command.footer(
      "Example:\n  lutra eval examples/fashion-cnn.onnx --data examples/fashion-mnist --bits 4x5");
  command.add_option("model", options->job.inputs.model, "An ONNX model or a design folder")
      ->type_name(kInputFile)
      ->required();
  add_input_options(command, options->job.inputs);
  add_bits_option(command, options->operands, "Quantise to these widths (default: stay in float)");
  command.add_option("--multiplier", options->multiplier, "Quantise, and use this multiplier")
      ->type_name(kInputFile);
  add_load_options(command, options->load);
  command.add_flag("--integer", options->job.integer,
                   "Rescale in fixed point, as the hardware does");
  command.add_option("--reference", options->job.reference, "A float model to compare with")
      ->type_name(kInputFile);
  command.add_option("--logits", options->job.logits, "Write the outputs to this .npy file")
      ->type_name(kOutputFile);
  add_layer_options(command, options->job.inputs.layers);
  add_json_flag(command, options->json);
  command.callback([options] { evaluate(*options); });
}

}  // namespace lutra::cli
