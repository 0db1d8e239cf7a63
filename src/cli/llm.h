#pragma once

#include "cli/commands.h"
#include "llm/decoder.h"
#include "power/multiplier_file.h"

namespace lutra::cli {

inline constexpr int kMaxLlmTokens = 1 << 20;

/// What every command that runs an LLM takes.
struct LlmOptions {
  std::filesystem::path model;
  Kernel kernel = Kernel::kAuto;
  int kv_bits = 16;
  int threads = 0;
  bool json = false;

  void add_to(CLI::App& command);
  llm::DecoderParams decoder() const;
};

struct LlmPerplexityOptions : LlmOptions {
  std::filesystem::path text;
  int context = 0;
  int chunks = 0;
  /// A file or a design folder; may be empty.
  std::filesystem::path multiplier;
  LoadOptions load;
};

/// Scores the text and prints the result.
void score_llm(const LlmPerplexityOptions& options);

/// Throws InputError unless a prompt from the command line is UTF-8.
void check_prompt_text(const std::string& prompt);

/// --temp.
CLI::Option* add_temperature_option(CLI::App& command, float& temperature);

/// Loads the weights, and says on stderr if some had to be converted.
llm::Model load_llm(const llm::ModelFile& file, const Parallel& parallel);

void add_llm_run_command(CLI::App& llm);
void add_llm_perplexity_command(CLI::App& llm);
void add_llm_quantize_command(CLI::App& llm);
void add_llm_plan_command(CLI::App& llm);
void add_llm_bench_command(CLI::App& llm);

}  // namespace lutra::cli
