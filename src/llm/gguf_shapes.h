#pragma once

#include <filesystem>

namespace lutra::llm {

/// Throws InputError if a tensor has an axis of size 0, by which ggml's parser would divide. Any
/// other fault in the header is left for that parser to name.
void refuse_empty_tensors(const std::filesystem::path& path);

}  // namespace lutra::llm
