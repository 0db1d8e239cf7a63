#include <fmt/format.h>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "cli/power_options.h"
#include "cli/sim.h"
#include "csram/machine_file.h"
#include "csram/models.h"

namespace lutra::cli {
namespace {

constexpr const char* kMachineGroup = "Machine";

}  // namespace

void SimOptions::add_machine_options(CLI::App& command) {
  command.add_option("--arch", arch, "The machine: default, sail-paper or a TOML file")
      ->type_name(kInputFile)
      ->group(kMachineGroup)
      ->capture_default_str();
  command
      .add_option_function<std::vector<std::string>>(
          "--set",
          [this](const std::vector<std::string>& all) {
            for (const std::string& text : all) {
              const std::size_t equals = text.find('=');
              if (equals == std::string::npos) {
                throw InputError("--set takes KEY=VALUE, not " + excerpt(text));
              }
              settings.emplace_back(text.substr(0, equals), text.substr(equals + 1));
            }
          },
          "Set any parameter that `lutra sim machine` lists; repeatable")
      ->type_name("KEY=VALUE")
      ->group(kMachineGroup)
      ->allow_extra_args(false);
  add_json_flag(command, json);
}

void SimOptions::add_array_options(CLI::App& command) {
  add_machine_options(command);
  command
      .add_option("--multiplier", multiplier,
                  "An approximate multiplier, whose products fill by-value (G = 1) tables")
      ->type_name(kInputFile);
  add_load_options(command, load, command.get_option("--multiplier"));
}

void SimOptions::add_scenario_options(CLI::App& command) {
  struct ShortName {
    const char* option;
    const char* key;
    const char* help;
  };
  for (const auto& [option, key, help] : std::initializer_list<ShortName>{
           {"--batch", "batch", "Sequences served at once (default: 1)"},
           {"--context", "context", "Tokens attended to, and the prompt's length (default: 512)"},
           {"--cores", "core.count", "Cores, each driving two arrays (default: 16)"},
           {"--group-size", "schedule.group_size",
            "Weights that share a scale (default: the file's, or 32)"},
           {"--reuse-rate", "schedule.reuse_rate",
            "Look-ups that hit the reuse table (default: 0.17)"},
           {"--reserved-share", "schedule.reserved_share",
            "The computing region's share of the LLC (default: 0.75)"},
           {"--table-weights", "schedule.table_weights",
            "G, the weights in a table (default: the fastest of 2 to 4)"},
           {"--broadcast-bits", "schedule.broadcast_bits",
            "D, the activation bits in a step (default: 1)"},
           {"--attention-on-arrays", "schedule.attention_on_arrays",
            "true or false (default: false)"},
           {"--price", "price.core", "Dollars a month for each core (default: 41.59)"}}) {
    command
        .add_option_function<std::string>(
            option, [this, key](const std::string& value) { settings.emplace_back(key, value); },
            help)
        ->type_name("VALUE")
        ->group("Scenario");
  }
}

void SimOptions::add_model_options(CLI::App& command) {
  command
      .add_option("model", model,
                  "A .gguf or .onnx file, a config.json, llama2-7b, llama2-13b or tinymistral-248m")
      ->type_name(kInputFile);
  command
      .add_option_function<std::string>(
          "--bits", [this](const std::string& value) { settings.emplace_back("bits", value); },
          "Weight bits, 2 to 8 (default: the file's, 8 for floats; else 4)")
      ->type_name("VALUE");
  add_scenario_options(command);
  command.add_option("--plan", plan, "A JSON file with a width for each layer or matrix")
      ->type_name(kInputFile)
      ->excludes("--bits");
  add_array_options(command);
}

csram::DesignPoint SimOptions::base_point() const {
  csram::DesignPoint point{.machine = csram::load_machine(arch)};
  if (!model.empty()) point.workload = csram::load_workload(model);
  if (!plan.empty()) {
    if (!point.workload.is_llm) throw InputError(plan, "a plan is for a language model's layers");
    point.workload.set_bits(llm::read_plan(plan, point.workload.layers()));
  }
  if (!multiplier.empty()) {
    const Multiplier loaded = load_and_tell(multiplier, load);
    point.scenario.multiplier = naming_file(multiplier, [&] {
      if (loaded.operands.weight_bits > 8 || loaded.operands.activation_bits > 8) {
        throw InputError("the arrays take operands of up to 8 bits, not " + loaded.operands.name());
      }
      return std::make_shared<const ProductTable>(loaded.table());
    });
  }
  return point;
}

csram::DesignPoint SimOptions::point() const {
  csram::DesignPoint point = base_point();
  for (const auto& [key, value] : settings) point.set(key, value);
  csram::check_machine(point.machine);
  return point;
}

}  // namespace lutra::cli
