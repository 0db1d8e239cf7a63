#pragma once

#include <filesystem>

#include "base/files.h"

namespace lutra {

/// A fresh private folder, removed with its contents at the end of the scope or, if the process is
/// killed, by the next one that makes such a folder.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  OpenFile lock_{nullptr, std::fclose};
};

}  // namespace lutra
