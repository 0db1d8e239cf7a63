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

/// --data, --mean, --std, --limit, --threads and --seed. Progress goes to stderr.
void add_input_options(CLI::App& command, ModelInputs& inputs);

/// Accepts finite numbers from `least` up.
CLI::Validator finite_from(double least);

/// --bits, for widths that a network can run on.
CLI::Option* add_bits_option(CLI::App& command, std::optional<Operands>& operands,
                             const std::string& help);

/// Loads a multiplier that a network can run on, of the given widths if there are any.
Multiplier load_for_network(const std::filesystem::path& file, const LoadOptions& options,
                            const std::optional<Operands>& operands);

}  // namespace lutra::cli
