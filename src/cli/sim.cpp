#include "cli/sim.h"

#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/output_check.h"
#include "cli/llm.h"
#include "csram/pages.h"
#include "csram/real_model.h"
#include "csram/trace.h"
#include "llm/text.h"

namespace lutra::cli {
namespace {

struct SimRunOptions {
  SimOptions sim;
  std::filesystem::path trace;
  std::filesystem::path html;
  std::optional<std::string> prompt;
  llm::GenerateParams generate;
  std::filesystem::path text;
  int chunks = 0;
  bool bit_level = false;
  int threads = 0;
};

/// What running the model itself gave.
struct RealResults {
  std::optional<csram::RealTokens> tokens;
  std::optional<llm::Perplexity> perplexity;
};

RealResults run_real_model(const SimRunOptions& options, const csram::DesignPoint& point) {
  if (!options.prompt && options.text.empty()) {
    if (options.bit_level) throw InputError("--bit-level needs -p or -f");
    return {};
  }
  if (!point.workload.gguf_groups) {
    throw InputError("-p and -f need a GGUF file, and take its groups rather than --group-size");
  }
  check_prompt_text(options.prompt.value_or(""));
  const llm::ModelFile file(options.sim.model);
  const llm::Vocabulary vocabulary(file);
  llm::GenerateParams params = options.generate;
  params.decoder.parallel = thread_pool(options.threads);
  const csram::SimulatedModel model(file, point, params.decoder, options.bit_level);
  RealResults results;
  if (options.prompt) {
    results.tokens = model.generate(vocabulary, vocabulary.tokenize(*options.prompt, true), params);
  }
  if (!options.text.empty()) {
    const int length = llm::usual_chunk_length(file.config());
    results.perplexity = model.perplexity(
        llm::read_chunks(options.text, vocabulary, length, options.chunks), stderr_progress());
  }
  return results;
}

void add_real_results(const RealResults& real, Json& object) {
  if (real.tokens) {
    object["text"] = real.tokens->text;
    object["cycles"] = std::llround(real.tokens->cycles());
    object["host_tokens_per_second"] = real.tokens->host_tokens_per_second;
  }
  if (real.perplexity) object["perplexity"] = real.perplexity->value();
}

void print_real_results(const RealResults& real) {
  if (real.tokens)
    fmt::print("{}\n\n{:.0f} cycles in all\n\n", real.tokens->text, real.tokens->cycles());
  if (real.perplexity) {
    fmt::print("Perplexity {:.4f} +- {:.4f}\n\n", real.perplexity->value(),
               real.perplexity->error());
  }
}

void print_sections(const std::vector<csram::Section>& sections) {
  for (const csram::Section& section : sections) {
    fmt::print("{}{}\n{}", &section == sections.data() ? "" : "\n", section.heading,
               text_table(section.table));
    for (const std::string& line : section.lines) fmt::print("{}\n", line);
  }
}

void run_simulation(const SimRunOptions& options) {
  if (options.sim.model.empty()) {
    throw InputError("sim needs a model, as in `lutra sim llama2-7b`; see `lutra sim --help`");
  }
  csram::DesignPoint point = options.sim.point();
  check_outputs({options.trace, options.html}, point.workload.files);
  const RealResults real = run_real_model(options, point);
  if (real.tokens) point.scenario.context = real.tokens->mean_context;
  csram::Run run = csram::run_point(point);
  if (real.tokens) {
    run.prefill = real.tokens->prefill;
    run.decode = real.tokens->decode.value_or(run.decode);
    run.reuse_measured = real.tokens->decode.has_value();
  }
  if (!options.trace.empty()) {
    write_file(options.trace, csram::chrome_trace(run.program, run.spans, point.machine));
  }
  if (!options.html.empty()) write_file(options.html, csram::run_page(point, run));
  if (options.sim.json) {
    Json object = run_json(point, run);
    add_real_results(real, object);
    print_json(object);
  } else {
    print_real_results(real);
    print_sections(csram::run_sections(point, run));
  }
}

}  // namespace

void add_sim_command(CLI::App& app) {
  const auto options = std::make_shared<SimRunOptions>();
  CLI::App& command =
      *app.add_subcommand("sim", "Simulate a model on look-up-table arrays beside the cache");
  command.footer(
      "Example:\n  lutra sim llama2-7b --bits 4 --batch 8 --html report.html\n"
      "  lutra sim examples/llm/stories.gguf -p \"Once upon a time\" -n 32");
  options->sim.add_model_options(command);
  llm::GenerateParams& generate = options->generate;
  auto* const prompt =
      command.add_option("-p,--prompt", options->prompt, "Continue this text on the arrays")
          ->excludes("--context")
          ->excludes("--reuse-rate");
  command.add_option("-n,--tokens", generate.tokens, "New tokens, at most")
      ->check(CLI::Range(1, kMaxLlmTokens))
      ->capture_default_str()
      ->needs(prompt);
  add_temperature_option(command, generate.temperature)->needs(prompt);
  add_seed_option(command, generate.seed);
  auto* const text =
      command.add_option("-f,--text", options->text, "Measure perplexity on this file")
          ->type_name(kInputFile);
  command.add_option("--chunks", options->chunks, "Score only the text's first chunks")
      ->check(finite_from(1))
      ->needs(text);
  command
      .add_option("--kv-bits", generate.decoder.kv_bits,
                  "Width of the cache's values with -p and -f; traffic is always 8-bit")
      ->check(CLI::IsMember({8, 16}))
      ->capture_default_str();
  command.add_flag("--bit-level", options->bit_level, "With -p and -f, run every micro-operation");
  add_threads_option(command, options->threads);
  command.add_option("--trace", options->trace, "Write one decoding pass as a trace for Perfetto")
      ->type_name(kOutputFile);
  command.add_option("--html", options->html, "Write a report with a timeline and a roofline")
      ->type_name(kOutputFile);
  add_sim_sweep_command(command);
  add_sim_program_commands(command);
  command.callback([options, &command] {
    if (command.get_subcommands().empty()) run_simulation(*options);
  });
  // Options before a subcommand would go unused.
  for (CLI::App* const subcommand : command.get_subcommands({})) {
    for (CLI::Option* const option : command.get_options()) subcommand->excludes(option);
  }
}

}  // namespace lutra::cli
