#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/temporary_folder.h"

namespace lutra::test {

/// A path inside the source tree.
std::filesystem::path source_path(std::string_view relative);

/// A path inside the folder of third-party data beside the source tree, which may be absent.
std::filesystem::path shared_data(std::string_view relative);

/// A temporary folder for a test's files.
class ScratchFolder : public TemporaryFolder {
 public:
  /// Writes a file into the folder and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;
};

/// Matches a callable that throws an InputError whose message holds every one of `parts`.
template <typename... Parts>
auto refuses(const Parts&... parts) {
  return testing::ThrowsMessage<InputError>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace lutra::test

#define SKIP_WITHOUT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "needs " << (path)
