#include "support/support.h"

#include "base/files.h"

namespace lutra::test {

std::filesystem::path source_path(std::string_view relative) {
  return std::filesystem::path(LUTRA_SOURCE_DIR) / relative;
}

std::filesystem::path shared_data(std::string_view relative) {
  return source_path("../shared/data") / relative;
}

std::filesystem::path ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  write_file(path() / name, bytes);
  return path() / name;
}

}  // namespace lutra::test
