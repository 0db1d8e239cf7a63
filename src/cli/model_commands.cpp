#include "cli/model_commands.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.h"

namespace lutra::cli {

const TrainingModule& training_module() {
  const std::filesystem::path file =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/liblutra_train.so";
  void* const module = dlopen(file.c_str(), RTLD_LAZY);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "lutra_training_module");
  if (entry == nullptr) {
    throw std::runtime_error(fmt::format("cannot load the training module: {}", dlerror()));
  }
  return *reinterpret_cast<const TrainingModule* (*)()>(entry)();
}

void add_input_options(CLI::App& command, ModelInputs& inputs) {
  inputs.progress = stderr_progress();
  command.add_option("--data", inputs.data, "Folder of CIFAR-10 binary or IDX files")
      ->required(inputs.data.empty());
  const auto add_list = [&](const char* name, std::optional<std::vector<float>>& list,
                            const char* help) {
    command
        .add_option_function<std::vector<float>>(
            name, [&list](const std::vector<float>& values) { list = values; }, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("R,G,B");
  };
  add_list("--mean", inputs.mean, "The model's input is (pixel / 255 - mean) / std (default: 0)");
  add_list("--std", inputs.deviation, "See --mean (default: 1)");
  command.add_option("--limit", inputs.limit, "Use only the first N test images")
      ->check(CLI::Range(1, 1 << 30));
  add_threads_option(command, inputs.threads);
  add_seed_option(command, inputs.seed);
}

CLI::Validator finite_from(double least) {
  return {[least](const std::string& text) {
            double value = 0;
            const bool good =
                CLI::detail::lexical_cast(text, value) && std::isfinite(value) && value >= least;
            return good ? "" : fmt::format("'{}' is not a number of {} or more", text, least);
          },
          ""};
}

CLI::Option* add_bits_option(CLI::App& command, std::optional<Operands>& operands,
                             const std::string& help) {
  return command
      .add_option_function<std::string>(
          "--bits", [&operands](const std::string& text) { operands = parse_operands(text, 8); },
          help)
      ->type_name("B|WxA");
}

Multiplier load_for_network(const std::filesystem::path& file, const LoadOptions& options,
                            const std::optional<Operands>& operands) {
  Multiplier multiplier = load_and_tell(file, options);
  const Operands& found = multiplier.operands;
  if (std::max(found.weight_bits, found.activation_bits) > 8 ||
      std::min(found.weight_bits, found.activation_bits) < 2) {
    throw InputError(file, fmt::format("is {}; networks run on 2 to 8 bits", found.name()));
  }
  if (operands && operands->name() != found.name()) {
    throw InputError(file,
                     fmt::format("is {}, and --bits says {}", found.name(), operands->name()));
  }
  return multiplier;
}

}  // namespace lutra::cli
