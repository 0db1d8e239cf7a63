#include <fmt/format.h>

#include "cli/llm.h"
#include "cli/model_commands.h"
#include "cli/sim.h"
#include "llm_search/width_search.h"

namespace lutra::cli {
namespace {

constexpr int kPlanValidationChunks = 12;

struct LlmPlanOptions {
  SimOptions sim;
  std::filesystem::path text;
  std::filesystem::path output;
  int chunks = 32;
  int threads = 0;
  llm::WidthSearchParams params;
};

Json widths_json(const llm::ScoredWidths& widths) {
  const Drop& rise = widths.score.rise;
  return {{"name", widths.name},
          {"mean_bits", widths.mean_bits},
          {"perplexity", widths.score.perplexity},
          {"held_out_drop", rise.points},
          {"held_out_interval", {rise.low, rise.high}},
          {"divergence", widths.score.divergence},
          {"tokens_per_second", widths.tokens_per_second},
          {"joules_per_token", widths.joules_per_token}};
}

void print_plan(const llm::WidthSearchResult& result, const LlmPlanOptions& options) {
  Table table = {{"widths", "mean bits", "perplexity", "rise (95%)", "tokens/s", "mJ a token"},
                 {"the input", "", fmt::format("{:.3f}", result.float_perplexity), "", "", ""}};
  const auto add_row = [&](const llm::ScoredWidths& widths) {
    const Drop& rise = widths.score.rise;
    table.push_back({widths.name, fmt::format("{:.2f}", widths.mean_bits),
                     fmt::format("{:.3f}", widths.score.perplexity),
                     fmt::format("{:.2f}% ({:.2f} to {:.2f})", rise.points, rise.low, rise.high),
                     fmt::format("{:.1f}", widths.tokens_per_second),
                     fmt::format("{:.4g}", 1e3 * widths.joules_per_token)});
  };
  add_row(result.best);
  std::ranges::for_each(result.uniform, add_row);
  fmt::print("{}\nPerplexity is measured on {} held-out tokens; speed and energy are modelled.\n",
             text_table(table), result.best.score.answers.size());
  if (result.gain) {
    fmt::print(
        "The plan gives {:.3f}x the tokens a {} of the best uniform width that scores as well",
        *result.gain, options.params.goal == llm::PlanGoal::kSpeed ? "second" : "joule");
    if (result.interpolated_gain)
      fmt::print(" ({:.3f}x the curve between widths)", *result.interpolated_gain);
    fmt::print(".\n");
  }
  fmt::print("plan: {}\n", options.output.string());
}

void plan_llm(LlmPlanOptions& options) {
  const llm::ModelFile file(options.sim.model);
  llm::WidthSearchParams& params = options.params;
  params.parallel = thread_pool(options.threads);
  params.progress = stderr_progress();
  const llm::Chunks chunks =
      llm::read_chunks(options.text, llm::Vocabulary(file), llm::usual_chunk_length(file.config()));
  const llm::TextSplit text = naming_file(options.text, [&] {
    return llm::TextSplit(chunks, kPlanValidationChunks, options.chunks, params.seed);
  });
  const llm::WidthSearchResult result = llm::search_widths(file, text, options.sim.point(), params);

  Json about = widths_json(result.best);
  about.erase("name");
  const auto or_null = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  about.update({{"float_perplexity", result.float_perplexity},
                {"max_drop", params.max_drop},
                {"budget_met", result.meets_budget},
                {"held_out_tokens", result.best.score.answers.size()},
                {"seed", params.seed},
                {"gain_over_uniform", or_null(result.gain)},
                {"interpolated_gain", or_null(result.interpolated_gain)}});
  for (const llm::ScoredWidths& uniform : result.uniform)
    about["uniform"].push_back(widths_json(uniform));
  Json plan = llm::plan_to_json(result.best.plan);
  plan["about"] = about;
  write_json(options.output, plan);

  about["plan"] = options.output.string();
  options.sim.json ? print_json(about) : print_plan(result, options);
  if (!result.meets_budget) {
    fmt::print(stderr, "lutra: even 8 bits miss the budget; that plan is in {}\n",
               options.output.string());
    throw CLI::RuntimeError(1);
  }
}

}  // namespace

void add_llm_plan_command(CLI::App& llm) {
  const auto options = std::make_shared<LlmPlanOptions>();
  llm::WidthSearchParams& params = options->params;
  CLI::App& command =
      *llm.add_subcommand("plan", "Choose each layer's width for the C-SRAM machine");
  command.footer(
      "Example:\n  lutra llm plan model-f16.gguf --data wiki.valid.raw --max-drop 3 -o plan.json");
  command.add_option("model", options->sim.model, "A GGUF file, best at 16 bits")
      ->type_name(kInputFile)
      ->required();
  command.add_option("-f,--data", options->text, "Text, in UTF-8")
      ->type_name(kInputFile)
      ->required();
  command.add_option("-o,--output", options->output, "The plan file to write")
      ->type_name(kOutputFile)
      ->required();
  command.add_option("--max-drop", params.max_drop, "Percent by which perplexity may rise")
      ->check(finite_from(0))
      ->capture_default_str();
  add_choice_option(command, "--goal", params.goal,
                    {{"speed", llm::PlanGoal::kSpeed}, {"energy", llm::PlanGoal::kEnergy}},
                    "The most tokens a second, or the fewest joules");
  command.add_option("--chunks", options->chunks, "Held-out chunks of 512 tokens to score on")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  options->sim.add_scenario_options(command);
  options->sim.add_machine_options(command);
  add_seed_option(command, params.seed);
  add_threads_option(command, options->threads);
  command.callback([options] { plan_llm(*options); });
}

}  // namespace lutra::cli
