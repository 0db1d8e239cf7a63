#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "cli/model_commands.h"
#include "llm_search/llm_design.h"
#include "llm_search/yardstick.h"
#include "search/design_report.h"

namespace lutra::cli {
namespace {

constexpr const char* kSearchGroup = "Search";
constexpr const char* kTramGroup = "TRAM";
constexpr int kSearchBatch = 64;

struct DesignOptions {
  DesignJob job;
  LoadOptions load;
  std::optional<int> max_circuits;
  bool no_recode = false;
  bool json = false;
};

/// Options that leave the result as it is, so that a resumed run may change them. Files count by
/// their contents.
bool is_incidental(const CLI::Option& option) {
  static constexpr std::array kNames = {"--help", "--json", "--threads", "--force", "--device"};
  static constexpr std::array kTypes = {kInputFile, kInputData, kFolder};
  return std::ranges::count(kNames, option.get_name()) > 0 ||
         std::ranges::count(kTypes, option.get_type_name()) > 0;
}

/// Fills in the command as typed, and the settings with their defaults.
void record_options(const CLI::App& command, DesignJob& job) {
  job.command = {"lutra", command.get_name()};
  job.settings = {{"command", command.get_name()}};
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    const bool is_flag = option->get_expected_max() == 0;
    std::vector<std::string> values = is_flag ? std::vector<std::string>{} : option->results();
    const std::string joined = fmt::to_string(fmt::join(values, ","));
    if (option->get_delimiter() == ',') values = {joined};
    if (option->count() > 0) {
      if (!option->get_positional()) job.command.push_back(name);
      job.command.insert(job.command.end(), values.begin(), values.end());
    }
    const char* other_method = job.method == Method::kTram ? kSearchGroup : kTramGroup;
    const std::string& group = option->get_group();
    if (is_incidental(*option) || group == other_method || group == kDataGroup ||
        group == kLayersGroup)
      continue;
    const std::string value = option->count() > 0 ? joined : option->get_default_str();
    const Json number = Json::parse(value, nullptr, false);
    const Json otherwise = value.empty() ? Json() : Json(value);
    const Json setting = number.is_number() ? number : otherwise;
    job.settings[name.substr(2)] = is_flag ? Json(option->count() > 0) : setting;
  }
  job.settings["epochs"] = job.training.epochs;
  job.settings["batch"] = job.training.batch;
  if (job.search.budget.power_ratio) job.settings.erase("max-drop");
  const LayerChoice& layers = job.inputs.layers;
  if (!layers.include.empty()) job.settings["include"] = layers.include;
  if (!layers.exclude.empty()) job.settings["exclude"] = layers.exclude;
  if (layers.attention) job.settings["attention"] = true;
}

void refuse_options(const CLI::App& command, const std::vector<std::string>& names,
                    std::string_view reason) {
  for (const std::string& name : names) {
    if (command.count(name) > 0) throw InputError(fmt::format("{} {}", name, reason));
  }
}

void tell_of(const Design& design) {
  const Validation validation = design.validation.value_or(Validation{});
  fmt::print(stderr, "tried {}{}: power {:.3f}, drop {:.2f} (expected {:.2f})\n", design.name(),
             design.curves.empty() ? "" : ", trained", design.modelled_power_ratio, validation.drop,
             validation.expected_drop);
}

void prepare_tram(const CLI::App& command, const DesignJob& job) {
  refuse_options(command,
                 {"--max-drop", "--power", "--val", "--candidates", "--max-circuits", "--no-recode",
                  "--signed"},
                 "is for the search, and does not go with --method tram");
  const int columns = job.operands.value_or(Operands{}).total_bits() - 1;
  if (job.tram.columns > columns) {
    throw InputError(fmt::format("--columns: the multiplier has only {}", columns));
  }
}

void prepare_search(const CLI::App& command, DesignOptions& options) {
  refuse_options(command, {"--lambda", "--columns", "--costs"}, "needs --method tram");
  DesignJob& job = options.job;
  SearchParams& search = job.search;
  for (std::size_t i = 0; i < job.multipliers.size(); ++i) {
    if (job.multipliers[i].netlist) continue;
    throw InputError(job.multiplier_files[i],
                     "is only a table, which has no power to compare; give its Verilog or BLIF");
  }
  search.candidates = job.multipliers;
  search.space = {job.operands, options.load.is_signed.value_or(false), !options.no_recode};
  if (command.count("--epochs") == 0) job.training.epochs = search.epochs;
  if (command.count("--batch") == 0) job.training.batch = kSearchBatch;
  search.epochs = job.training.epochs;
  search.exact_counts = options.max_circuits.has_value();
  search.max_circuits = options.max_circuits.value_or(job.per_layer ? 1000 : 1);
  search.array = job.array;
  search.seed = job.inputs.seed;
  search.progress = job.inputs.progress;
  search.listener = tell_of;
}

void prepare_llm(const CLI::App& command, DesignJob& job) {
  if (job.method != Method::kSearch || (command.count("--epochs") > 0 && job.training.epochs > 0)) {
    throw InputError(
        job.inputs.model,
        "language models are not trained: use `lutra design` without --method or --epochs");
  }
  std::vector<std::string> names = {"--mean",    "--std",       "--batch", "--lr",
                                    "--augment", "--attention", "--device"};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == kDataGroup) names.push_back(option->get_name());
  }
  refuse_options(command, names, "is for ONNX models");
  job.search.epochs = 0;
  if (command.count("--max-drop") == 0) job.search.budget.max_drop = llm::kUsualPerplexityRise;
}

Json design_llm(const DesignJob& job) {
  llm::LlmDesignJob own{.model = job.inputs.model,
                        .text = job.inputs.data,
                        .validation = job.validation,
                        .layers = job.inputs.layers,
                        .search = job.search,
                        .power = job.power,
                        .threads = job.inputs.threads,
                        .folder = job.folder,
                        .force = job.force,
                        .command = job.command,
                        .settings = job.settings,
                        .other_inputs = job.multiplier_files,
                        .compared = job.compared};
  if (job.inputs.limit > 0) own.held_out_tokens = job.inputs.limit;
  if (!job.search.budget.power_ratio) own.settings["max-drop"] = job.search.budget.max_drop;
  return llm::design_for_llm(own);
}

void run(const CLI::App& command, DesignOptions& options) {
  DesignJob& job = options.job;
  const bool is_llm = extension_of(job.inputs.model) == ".gguf";
  if (is_llm) prepare_llm(command, job);
  for (const std::filesystem::path& file : job.multiplier_files) {
    job.multipliers.push_back(load_for_network(file, options.load, job.operands));
  }
  if (job.method == Method::kTram) prepare_tram(command, job);
  if (job.method == Method::kSearch) prepare_search(command, options);
  record_options(command, job);

  const Json results = is_llm ? design_llm(job) : training_module().design(job);
  if (results.empty()) return;
  if (options.json) {
    print_json(results);
  } else {
    for (const auto& row : result_rows(results)) fmt::print("{:<16}{}\n", row[0], row[1]);
    fmt::print("{:<16}{}\n", "report", (job.folder / "report.html").string());
  }
  if (!results.value("budget_met", true)) {
    fmt::print(stderr, "lutra: no design met the budget; the nearest is in {}\n",
               job.folder.string());
    throw CLI::RuntimeError(1);
  }
}

/// What `design` and `retrain` share.
void add_job_options(CLI::App& command, const std::shared_ptr<DesignOptions>& options) {
  DesignJob& job = options->job;
  command
      .add_option("model", job.inputs.model,
                  "An ONNX model; or for a search, a GGUF model, whose --data is a text")
      ->type_name(kInputFile)
      ->required();
  add_input_options(command, job.inputs);
  add_layer_options(command, job.inputs.layers);
  command
      .add_option("-o,--output", job.folder, "The design folder; an unfinished run in it resumes")
      ->type_name(kFolder)
      ->required();
  command.add_flag("--force", job.force, "Replace a finished design, or another run's checkpoints");
  command
      .add_option("--epochs", job.training.epochs,
                  "For each trained design of a search (default: 4), or each TRAM phase (10)")
      ->check(CLI::Range(0, 10000));
  command
      .add_option("--batch", job.training.batch,
                  "Examples a step (default: 64 in a search, else 256)")
      ->check(CLI::Range(1, 1 << 20));
  command.add_option("--lr", job.training.rate_factor, "A factor on the learning rates")
      ->check(finite_from(0))
      ->capture_default_str();
  add_choice_option(command, "--augment", job.inputs.augment,
                    {{"auto", Augment::kAuto},
                     {"none", Augment::kNone},
                     {"crop", Augment::kCrop},
                     {"crop-flip", Augment::kCropAndFlip}},
                    "auto crops images, and also flips CIFAR's");
  command.add_option("--compare", job.compared, "Other design folders to show in the report")
      ->type_name(kFolder);
  add_load_options(command, options->load);
  add_power_options(command, job.power);
  add_array_options(command, job.array);
  add_json_flag(command, options->json);
  command.callback([&command, options] { run(command, *options); });
}

void add_design_command(CLI::App& app) {
  const auto options = std::make_shared<DesignOptions>();
  DesignJob& job = options->job;
  CLI::App& command = *app.add_subcommand("design", "Find the cheapest multiplier for a model");
  command.footer(
      "Example:\n  lutra design examples/fashion-cnn.onnx --data examples/fashion-mnist --max-drop "
      "1 "
      "-o out");
  add_job_options(command, options);
  add_choice_option(command, "--method", job.method,
                    {{"search", Method::kSearch}, {"tram", Method::kTram}},
                    "Search under a budget, or run TRAM with a lambda");
  add_bits_option(command, job.operands, "Pin the widths (TRAM's default: 8)");
  CLI::Option* per_layer =
      command.add_flag("--per-layer", job.per_layer, "Let each layer have its own multiplier");

  command.option_defaults()->group(kSearchGroup);
  CLI::Option* max_drop =
      command
          .add_option(
              "--max-drop", job.search.budget.max_drop,
              "Points of top-1 or R² to spare (default: 0.5); for GGUF, percent of perplexity (3)")
          ->check(finite_from(0))
          ->capture_default_str();
  command
      .add_option("--power", job.search.budget.power_ratio,
                  "Instead: the most accurate design within this power_ratio")
      ->check(finite_from(0))
      ->excludes(max_drop);
  command
      .add_option("--val", job.validation,
                  "Data to check the budget on (default: a seeded half of the test data)")
      ->type_name(kInputData);
  command
      .add_option("--max-circuits", options->max_circuits,
                  "The most different multipliers, an exact one included")
      ->check(CLI::Range(1, 1000))
      ->needs(per_layer);
  command.add_option("--candidates", job.multiplier_files, "Choose among these multipliers only")
      ->type_name(kInputFile);
  command.add_flag("--no-recode", options->no_recode, "Keep weights in plain binary");

  command.option_defaults()->group(kTramGroup);
  command.add_option("--lambda", job.tram.lambda, "The weight of power in the loss")
      ->check(finite_from(0))
      ->capture_default_str();
  command.add_option("--columns", job.tram.columns, "Low columns that may go (default: the width)")
      ->check(CLI::Range(1, 15));
  add_costs_option(command, job.tram.library_costs);
}

void add_retrain_command(CLI::App& app) {
  const auto options = std::make_shared<DesignOptions>();
  options->job.method = Method::kRetrain;
  CLI::App& command = *app.add_subcommand("retrain", "Retrain a model for a given multiplier");
  command.footer(
      "Example:\n  lutra retrain examples/fashion-cnn.onnx --data examples/fashion-mnist "
      "--multiplier mul.v -o out");
  add_job_options(command, options);
  command.add_option("--multiplier", options->job.multiplier_files, "A circuit or a table")
      ->type_name(kInputFile)
      ->expected(1)
      ->allow_extra_args(false)
      ->required();
}

}  // namespace

void add_design_commands(CLI::App& app) {
  add_design_command(app);
  add_retrain_command(app);
}

}  // namespace lutra::cli
