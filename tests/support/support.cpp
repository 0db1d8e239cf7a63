#include "support/support.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/files.h"

namespace lutra::test {

std::filesystem::path source_path(std::string_view relative) {
  return std::filesystem::path(LUTRA_SOURCE_DIR) / relative;
}

std::filesystem::path shared_data(std::string_view relative) {
  return source_path("../shared/data") / relative;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "lutra-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  write_file(path_ / name, bytes);
  return path_ / name;
}

}  // namespace lutra::test
