#include "cli/model_commands.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/installation.h"
#include "circuit/text_lines.h"
#include "cli/program.h"

namespace lutra::cli {
namespace {

std::vector<std::string> read_classes(const std::filesystem::path& file) {
  const std::string text = read_text(file, 16 * kMebibyte);
  std::vector<std::string> classes;
  for (TextLines lines(text); lines.next();) {
    const std::string_view name =
        lines.line().substr(0, lines.line().find_last_not_of(kBlanks) + 1);
    if (!name.empty()) classes.emplace_back(name);
  }
  if (classes.empty()) throw InputError(file, "lists no classes");
  return classes;
}

void add_data_options(CLI::App& command, ModelInputs& inputs) {
  const std::string outer_group = command.option_defaults()->get_group();
  command.option_defaults()->group(kDataGroup);
  ImageOptions& images = inputs.images;
  const auto add_size = [&](const std::string& name, std::vector<int>& sizes, const char* help) {
    const auto take = [&sizes, name](const std::string& text) {
      sizes = parse_sizes(text, name);
      if (sizes.size() > 2 || std::ranges::max(sizes) > 8192) {
        throw InputError(name + " takes a side, or a height and a width, of up to 8192");
      }
    };
    command.add_option_function<std::string>(name, take, help)->type_name("N|HxW");
  };
  add_size("--resize", images.resize,
           "Scale image files to this shorter side (default: crop / 0.875)");
  add_size("--crop", images.crop, "Then keep their centre (default: the model's size, or 224)");
  const auto take_filter = [&images](const std::string& name) {
    images.interpolation = name == "bicubic" ? Interpolation::kBicubic : Interpolation::kBilinear;
  };
  command
      .add_option_function<std::string>("--interpolation", take_filter,
                                        "For --resize (default: bilinear)")
      ->check(CLI::IsMember({"bilinear", "bicubic"}));
  command.add_flag("--bgr", inputs.bgr, "The model, --mean and --std have blue first");
  command
      .add_option_function<std::string>(
          "--classes", [&images](const std::string& file) { images.classes = read_classes(file); },
          "Class folders in the model's order, one a line (default: sorted)")
      ->type_name(kInputFile);
  add_choice_option(command, "--task", inputs.task,
                    {{"auto", TaskKind::kAuto},
                     {"classes", TaskKind::kClasses},
                     {"regression", TaskKind::kRegression}},
                    "auto goes by the labels and the model's outputs");
  command.add_flag("--no-labels", inputs.no_labels, "Score by agreement with the float model");
  command.option_defaults()->group(outer_group);
}

}  // namespace

const TrainingModule& training_module() {
  if (const auto& given = caller().training) return *given;
  const std::filesystem::path file = installed_path("lib/liblutra_train.so");
  void* const module = dlopen(file.c_str(), RTLD_LAZY);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "lutra_training_module");
  if (entry == nullptr) {
    throw std::runtime_error(fmt::format("cannot load the training module: {}", dlerror()));
  }
  return *reinterpret_cast<const TrainingModule* (*)()>(entry)();
}

void add_input_options(CLI::App& command, ModelInputs& inputs) {
  inputs.progress = stderr_progress();
  inputs.tell = [](const std::string& news) { fmt::print(stderr, "{}\n", news); };
  command
      .add_option("--data", inputs.data, "A folder of images, NumPy arrays, or CIFAR or IDX files")
      ->type_name(kInputData)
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
  command.add_option("--limit", inputs.limit, "Use only N test examples")
      ->check(CLI::Range(1, 1 << 30));
  add_threads_option(command, inputs.threads);
  command.add_option("--device", inputs.device, "Where integer layers run: cpu, cuda or cuda:N")
      ->type_name("NAME")
      ->capture_default_str();
  add_seed_option(command, inputs.seed);
  add_data_options(command, inputs);
}

void add_layer_options(CLI::App& command, LayerChoice& layers) {
  const auto add_patterns = [&](const char* name, std::vector<std::string>& patterns,
                                const char* help) {
    command.add_option(name, patterns, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("PATTERN,...")
        ->group(kLayersGroup);
  };
  add_patterns("--include", layers.include,
               "Approximate only layers whose names hold one of these");
  add_patterns("--exclude", layers.exclude, "Keep these on an exact 8x8 multiplier");
  command.add_flag("--attention", layers.attention, "Approximate products of two activations too")
      ->group(kLayersGroup);
}

void refuse_llm(const std::filesystem::path& model, std::string_view commands) {
  if (extension_of(model) != ".gguf") return;
  throw InputError(
      model, fmt::format("is a language model, and this command is for ONNX; see {}", commands));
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
