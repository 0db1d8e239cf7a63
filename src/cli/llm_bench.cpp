#include <fmt/format.h>

#include "cli/llm.h"
#include "llm/speed.h"

namespace lutra::cli {
namespace {

struct LlmBenchOptions : LlmOptions {
  int batch = 1;
  int prompt = 128;
  int tokens = 32;
  int depth = 0;
  int repeats = 3;
};

void time_llm(const LlmBenchOptions& options) {
  const llm::ModelFile file(options.model);
  const llm::DecoderParams params = options.decoder();
  const llm::Model model = load_llm(file, params.parallel);
  const llm::Speed prefill =
      llm::measure_speed(model, {1, options.prompt, 1, options.depth}, options.repeats, params);
  const llm::Speed decode = llm::measure_speed(
      model, {options.batch, 1, options.tokens, options.depth}, options.repeats, params);
  const double weight_rate = decode.tokens_per_second / options.batch * model.weight_bytes() / 1e9;
  if (options.json) {
    print_json({{"prefill_tokens_per_second", prefill.tokens_per_second},
                {"decode_tokens_per_second", decode.tokens_per_second},
                {"batch", options.batch},
                {"threads", params.parallel.threads},
                {"kernel", decode.kernel},
                {"prefill_kernel", prefill.kernel},
                {"weight_gb_per_second", weight_rate}});
    return;
  }
  fmt::print("prefill of {}: {:.1f} tokens a second, by {}\n", options.prompt,
             prefill.tokens_per_second, prefill.kernel);
  fmt::print("decode at batch {}: {:.1f} tokens a second, by {}; weights read at {:.1f} GB/s\n",
             options.batch, decode.tokens_per_second, decode.kernel, weight_rate);
}

}  // namespace

void add_llm_bench_command(CLI::App& llm) {
  const auto options = std::make_shared<LlmBenchOptions>();
  CLI::App& command = *llm.add_subcommand("bench", "Time a model's prefill and decoding");
  command.footer("Example:\n  lutra llm bench model.gguf --batch 8 --kernel lut");
  options->add_to(command);
  const auto add_count = [&](const char* name, int& count, int least, int most, const char* help) {
    command.add_option(name, count, help)->check(CLI::Range(least, most))->capture_default_str();
  };
  add_count("--batch", options->batch, 1, 1024, "Sequences that decode together");
  add_count("-p,--prompt-tokens", options->prompt, 1, kMaxLlmTokens, "Length of the prefill");
  add_count("-n,--tokens", options->tokens, 1, kMaxLlmTokens, "Decoding steps");
  add_count("--depth", options->depth, 0, kMaxLlmTokens, "Tokens in each sequence beforehand");
  add_count("--repeats", options->repeats, 1, 1000, "Runs to average");
  command.callback([options] { time_llm(*options); });
}

}  // namespace lutra::cli
