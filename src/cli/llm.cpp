#include "cli/llm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "llm/text.h"

namespace lutra::cli {

void LlmOptions::add_to(CLI::App& command) {
  command.add_option("model", model, "A GGUF file")->type_name(kInputFile)->required();
  add_choice_option(command, "--kernel", kernel,
                    {{"auto", Kernel::kAuto}, {"lut", Kernel::kLut}, {"dot", Kernel::kDot}},
                    "Tables, multiply-add, or the faster; the results are the same");
  command.add_option("--kv-bits", kv_bits, "Width of the KV cache")
      ->check(CLI::IsMember({8, 16}))
      ->capture_default_str();
  add_threads_option(command, threads);
  add_json_flag(command, json);
}

llm::DecoderParams LlmOptions::decoder() const {
  return {kernel, kv_bits, thread_pool(threads)};
}

void check_prompt_text(const std::string& prompt) {
  if (llm::valid_utf8(prompt) != prompt) throw InputError("the prompt is not UTF-8");
}

CLI::Option* add_temperature_option(CLI::App& command, float& temperature) {
  return command.add_option("--temp", temperature, "Temperature; 0 takes the likeliest token")
      ->check(CLI::Range(0.0, 100.0))
      ->capture_default_str();
}

llm::Model load_llm(const llm::ModelFile& file, const Parallel& parallel) {
  if (const auto types = file.converted_types(); !types.empty()) {
    fmt::print(stderr, "note: no kernel reads {}; those weights run at 8 bits, in more memory\n",
               fmt::join(types, " or "));
  }
  return {file, parallel};
}

void add_llm_command(CLI::App& app) {
  CLI::App& llm = *app.add_subcommand("llm", "Run, score and quantise GGUF language models");
  llm.footer("Example:\n  lutra llm run examples/llm/stories.gguf -p \"Once upon a time\"");
  require_subcommand(llm);
  add_llm_run_command(llm);
  add_llm_perplexity_command(llm);
  add_llm_quantize_command(llm);
  add_llm_plan_command(llm);
  add_llm_bench_command(llm);
}

}  // namespace lutra::cli
