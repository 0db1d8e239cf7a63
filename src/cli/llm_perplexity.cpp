#include <fmt/format.h>

#include "cli/llm.h"
#include "cli/model_commands.h"
#include "kernels/table_conv.h"
#include "llm_search/llm_design.h"

namespace lutra::cli {
namespace {

/// The weights on the multiplier or design that the options name, if any.
std::optional<llm::ApproximateModel> approximate(const LlmPerplexityOptions& options,
                                                 const llm::Model& model,
                                                 const Parallel& parallel) {
  if (options.multiplier.empty()) return std::nullopt;
  if (std::filesystem::is_directory(options.multiplier))
    return llm::open_llm_design(options.multiplier, model.file);
  return llm::approximate_with(model,
                               load_for_network(options.multiplier, options.load, std::nullopt),
                               parallel, stderr_progress());
}

}  // namespace

void score_llm(const LlmPerplexityOptions& options) {
  const llm::ModelFile file(options.model);
  const int context =
      options.context > 0 ? options.context : llm::usual_chunk_length(file.config());
  if (context > file.config().context) {
    fmt::print(stderr, "note: the model was trained for a context of {}\n", file.config().context);
  }
  const llm::Chunks chunks =
      llm::read_chunks(options.text, llm::Vocabulary(file), context, options.chunks);
  llm::DecoderParams params = options.decoder();
  const llm::Model model = load_llm(file, params.parallel);
  const auto approximated = approximate(options, model, params.parallel);
  if (approximated) params.hook = approximated->hook(params.parallel);
  llm::Perplexity result = llm::perplexity(model, chunks, params, stderr_progress());
  if (approximated) result.kernel = table_kernel_name();
  const double rate = 1.0 * chunks.size() * context / result.seconds;
  if (options.json) {
    print_json({{"perplexity", result.value()},
                {"standard_error", result.error()},
                {"context", context},
                {"chunks", chunks.size()},
                {"scored_tokens", result.losses.size()},
                {"tokens_per_second", rate},
                {"kernel", result.kernel}});
    return;
  }
  fmt::print(
      "perplexity {:.4f} +- {:.4f} over {} chunks of {} tokens\n{}: {:.0f} tokens a second\n",
      result.value(), result.error(), chunks.size(), context, result.kernel, rate);
}

void add_llm_perplexity_command(CLI::App& llm) {
  const auto options = std::make_shared<LlmPerplexityOptions>();
  CLI::App& command = *llm.add_subcommand("perplexity", "Score a text by llama.cpp's method");
  command.footer(
      "Example:\n  lutra llm perplexity examples/llm/stories.gguf -f examples/llm/stories.txt");
  options->add_to(command);
  command.add_option("-f,--file", options->text, "The text, in UTF-8")
      ->type_name(kInputFile)
      ->required();
  command
      .add_option("--ctx", options->context, "Tokens in a chunk (default: 512, if the model can)")
      ->check(CLI::Range(4, kMaxLlmTokens));
  command.add_option("--chunks", options->chunks, "Score only the first chunks")
      ->check(finite_from(1));
  command
      .add_option("--multiplier", options->multiplier,
                  "Put every multiplication by a weight on this circuit, table or design folder")
      ->type_name(kInputFile);
  add_load_options(command, options->load, command.get_option("--multiplier"));
  command.callback([options] { score_llm(*options); });
}

}  // namespace lutra::cli
