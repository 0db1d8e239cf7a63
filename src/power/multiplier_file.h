#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "circuit/multiplier.h"

namespace lutra {

struct LoadOptions {
  /// Unset: signed if the products plainly are, which the multiplier's notes then say.
  std::optional<bool> is_signed;
  bool swap_operands = false;  ///< The file's first operand is the weight, not the activation.
  std::string top;             ///< The module to read. Empty: the widest that no other uses.
};

/// Reads any format, by extension: .v, .sv, .blif, .txt, .csv, .npy, .bin or .h, also gzipped.
/// Throws InputError, naming the file and the cause.
Multiplier load_multiplier(const std::filesystem::path& path, const LoadOptions& options = {});

/// Writes .v, .blif, .txt, .npy, .bin or .h, by extension. A module is named after the file, and
/// has the ports activation, weight and product. Throws InputError if the format cannot hold it.
void save_multiplier(const std::filesystem::path& path, const Multiplier& multiplier);

}  // namespace lutra
