#pragma once

#include <filesystem>
#include <string_view>

namespace lutra {

/// A path such as "bin/yosys", under the folder whose bin/ holds the running program. There may be
/// nothing there.
inline std::filesystem::path installed_path(std::string_view relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

}  // namespace lutra
