#pragma once

#include <filesystem>
#include <vector>

namespace lutra {

/// For the start of a job. Throws InputError if an output cannot be created, is named twice, or
/// would replace an input or a file in an input folder. Empty paths are skipped.
void check_outputs(const std::vector<std::filesystem::path>& outputs,
                   const std::vector<std::filesystem::path>& inputs);

}  // namespace lutra
