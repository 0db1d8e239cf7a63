#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "circuit/error_metrics.h"

// Both files hold rows of numbers, parted by blanks or commas, under an optional title. Operands
// are values, so signed ones may be negative. The readers throw InputError, naming the file.

namespace lutra {

/// Reads rows of `activation weight`, one for each cycle, as a multiplier's input patterns.
std::vector<std::int64_t> read_operand_stream(const std::filesystem::path& path,
                                              const Operands& operands);

/// Reads rows of `value activation-frequency weight-frequency`. Values not listed never occur.
OperandDistribution read_distribution(const std::filesystem::path& path, const Operands& operands);

/// How often each code occurs in a stream.
OperandDistribution distribution_of(const std::vector<std::int64_t>& patterns,
                                    const Operands& operands);

}  // namespace lutra
