#pragma once

#include <optional>
#include <string>

#include "cli/commands.h"
#include "cli/power_options.h"
#include "train/jobs.h"

// What the commands that run a network have in common.
namespace lutra::cli {

/// Loads the module that holds LibTorch.
const TrainingModule& training_module();

/// --data, how it reaches the model, --limit, --threads and --seed. Progress goes to stderr.
void add_input_options(CLI::App& command, ModelInputs& inputs);

/// --include, --exclude and --attention.
void add_layer_options(CLI::App& command, LayerChoice& layers);

/// The groups of the options that a design records by what they mean, and only if they are used.
inline constexpr const char* kDataGroup = "Data";
inline constexpr const char* kLayersGroup = "Layers";

/// Throws InputError, saying that `commands` take one, if `model` is a GGUF file.
void refuse_llm(const std::filesystem::path& model, std::string_view commands);

/// --bits, for widths that a network can run on.
CLI::Option* add_bits_option(CLI::App& command, std::optional<Operands>& operands,
                             const std::string& help);

/// Loads a multiplier that a network can run on, of the given widths if there are any.
Multiplier load_for_network(const std::filesystem::path& file, const LoadOptions& options,
                            const std::optional<Operands>& operands);

}  // namespace lutra::cli
