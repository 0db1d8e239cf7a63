#include "base/temporary_folder.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <string>
#include <system_error>

namespace lutra {
namespace {

namespace fs = std::filesystem;

/// Marks a folder as one of these. It is locked for as long as its owner lives.
constexpr const char* kOwnerFile = ".lutra-temporary";

void remove_abandoned(const fs::path& parent) {
  std::error_code ignored;
  for (const fs::path& folder : fs::directory_iterator(parent, ignored)) {
    struct stat status{};
    if (!folder.filename().string().starts_with("lutra-") || lstat(folder.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
      continue;
    }
    const OpenFile owner(std::fopen((folder / kOwnerFile).c_str(), "r+e"), std::fclose);
    if (owner && flock(fileno(owner.get()), LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(folder, ignored);
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  const fs::path parent = fs::absolute(fs::temp_directory_path());
  static std::once_flag swept;
  std::call_once(swept, remove_abandoned, parent);

  std::string name = parent / "lutra-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot write in " + parent.string());
  }
  path_ = name;
  // Locked before it takes its name, so that no other process finds it free.
  lock_.reset(std::fopen((path_ / ".new").c_str(), "we"));
  if (lock_ && flock(fileno(lock_.get()), LOCK_EX) == 0)
    fs::rename(path_ / ".new", path_ / kOwnerFile);
}

TemporaryFolder::~TemporaryFolder() {
  // NFS keeps an open file, and so its folder.
  lock_.reset();
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace lutra
