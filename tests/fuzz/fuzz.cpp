#include "fuzz.h"

#include <fstream>
#include <stdexcept>
#include <vector>

#include "base/temporary_folder.h"

namespace lutra::fuzz {
namespace {

std::vector<std::filesystem::path> written;

}  // namespace

void require(bool holds, std::string_view claim) {
  if (!holds) throw std::logic_error(std::string(claim));
}

std::filesystem::path file_of(std::string_view name, std::string_view bytes) {
  static const TemporaryFolder kFolder;
  std::ofstream(written.emplace_back(kFolder.path() / name)) << bytes;
  return written.back();
}

bool run(Target& target, std::string_view bytes) {
  const bool accepted = target(bytes);
  for (; !written.empty(); written.pop_back()) std::filesystem::remove(written.back());
  return accepted;
}

}  // namespace lutra::fuzz
