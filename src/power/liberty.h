#pragma once

#include <filesystem>
#include <vector>

#include "power/cell_library.h"

namespace lutra {

/// Reads table-lookup Liberty files, plain or gzip, that together form one library at one voltage.
/// Throws InputError, naming the file and the cause.
CellLibrary read_liberty(const std::vector<std::filesystem::path>& paths);

}  // namespace lutra
