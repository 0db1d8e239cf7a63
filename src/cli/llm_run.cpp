#include <fmt/format.h>

#include "base/stopwatch.h"
#include "circuit/text_lines.h"
#include "cli/llm.h"
#include "llm/generate.h"
#include "llm/text.h"

namespace lutra::cli {
namespace {

constexpr std::size_t kMaxPrompts = 4096;

struct LlmRunOptions : LlmOptions {
  std::string prompt;
  std::filesystem::path prompt_file;
  bool chat = false;
  std::string system;
  llm::GenerateParams params;
};

std::vector<std::string> read_prompts(const LlmRunOptions& options) {
  if (options.prompt_file.empty()) {
    check_prompt_text(options.prompt);
    return {options.prompt};
  }
  const std::string text = llm::read_utf8_file(options.prompt_file);
  std::vector<std::string> prompts;
  for (TextLines lines(text); lines.next() && prompts.size() <= kMaxPrompts;) {
    // Unseen blanks at a line's end would change its last token.
    const std::size_t last = lines.line().find_last_not_of(kBlanks);
    if (last != std::string::npos) prompts.emplace_back(lines.line().substr(0, last + 1));
  }
  if (prompts.empty() || prompts.size() > kMaxPrompts) {
    throw InputError(options.prompt_file,
                     fmt::format("it should hold 1 to {} prompts, one a line", kMaxPrompts));
  }
  return prompts;
}

void run_llm(LlmRunOptions& options) {
  const Stopwatch clock;
  const std::vector<std::string> texts = read_prompts(options);
  const llm::ModelFile file(options.model);
  const llm::Vocabulary vocabulary(file);
  std::vector<std::vector<llm::Token>> prompts;
  prompts.reserve(texts.size());
  for (const std::string& text : texts) {
    const bool chat = options.chat || !options.system.empty();
    prompts.push_back(
        vocabulary.tokenize(chat ? vocabulary.chat_prompt(options.system, text) : text, true));
  }
  llm::GenerateParams& params = options.params;
  llm::check_prompts(file, prompts, params.context);
  params.decoder = options.decoder();
  const bool streams = !options.json && prompts.size() == 1;
  if (streams) {
    params.on_text = [](int /*prompt*/, std::string_view text) {
      fmt::print("{}", text);
      std::fflush(stdout);
    };
  }
  const llm::Model model = load_llm(file, params.decoder.parallel);
  const double load_seconds = clock.seconds();
  const llm::Generation result = llm::generate(model, vocabulary, prompts, params);

  const double prefill_rate = result.prompt_tokens / result.prompt_seconds;
  const double rate = result.decode_tokens > 0 ? result.decode_tokens / result.decode_seconds : 0;
  if (options.json) {
    constexpr std::array kStops = {"length", "end_of_text", "context"};
    Json sequences;
    for (std::size_t p = 0; p < texts.size(); ++p) {
      const llm::Continuation& continuation = result.continuations[p];
      sequences.push_back({{"prompt", texts[p]},
                           {"text", continuation.text},
                           {"tokens", continuation.tokens.size()},
                           {"stop", kStops.at(static_cast<int>(continuation.stop))}});
    }
    print_json({{"text", result.continuations[0].text},
                {"tokens_per_second", rate},
                {"kernel", result.kernel},
                {"prompt_tokens", result.prompt_tokens},
                {"prefill_tokens_per_second", prefill_rate},
                {"first_token_seconds", load_seconds + result.prompt_seconds},
                {"sequences", sequences}});
    return;
  }
  if (streams) fmt::print("\n");
  for (std::size_t p = 0; p < texts.size(); ++p) {
    if (!streams) fmt::print("[{}] {}\n{}\n\n", p + 1, texts[p], result.continuations[p].text);
    std::fflush(stdout);
    if (result.continuations[p].stop == llm::Continuation::Stop::kContext) {
      fmt::print(stderr, "note: the context is full\n");
    }
  }
  fmt::print(stderr, "{}: {} prompt tokens at {:.1f} a second, {} more at {:.1f}\n", result.kernel,
             result.prompt_tokens, prefill_rate, result.decode_tokens, rate);
}

}  // namespace

void add_llm_run_command(CLI::App& llm) {
  const auto options = std::make_shared<LlmRunOptions>();
  llm::GenerateParams& params = options->params;
  CLI::App& command = *llm.add_subcommand("run", "Continue a prompt, or a file of prompts at once");
  command.footer("Example:\n  lutra llm run model.gguf --chat -p \"Why is the sky blue?\" -n 200");
  options->add_to(command);
  CLI::App& source = *command.add_option_group("+Prompt");
  source.add_option("-p,--prompt", options->prompt, "The text to continue");
  source
      .add_option("-f,--prompts", options->prompt_file,
                  "Instead: one prompt a line, run as one batch")
      ->type_name(kInputFile);
  source.require_option(1);
  command.add_flag("--chat", options->chat, "Put each prompt in the model's chat template");
  command.add_option("--system", options->system, "A system message; implies --chat");
  command.add_option("-n,--tokens", params.tokens, "New tokens for each prompt, at most")
      ->check(CLI::Range(0, kMaxLlmTokens))
      ->capture_default_str();
  command.add_option("--ctx", params.context, "Longest sequence (default: the model's)")
      ->check(CLI::Range(1, kMaxLlmTokens));
  add_temperature_option(command, params.temperature);
  command.add_option("--top-k", params.top_k, "Sample among this many tokens; 0 for all")
      ->check(finite_from(0))
      ->capture_default_str();
  command.add_option("--top-p", params.top_p, "Sample within this much probability")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  add_seed_option(command, params.seed);
  command.callback([options] { run_llm(*options); });
}

}  // namespace lutra::cli
