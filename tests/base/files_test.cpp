#include "base/files.h"

#include <zlib.h>

#include "support/support.h"

namespace lutra::test {

TEST(Files, GzipIsExpandedAndACutOffStreamIsRefused) {
  const ScratchFolder folder;
  const std::string text(3 * kMebibyte, 'x');
  const auto path = folder.path() / "a.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  EXPECT_EQ(read_file(path, 4 * kMebibyte), text);
  EXPECT_THAT([&] { read_file(path, kMebibyte); }, refuses("a.gz", "limit of 1 MiB"));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  EXPECT_THAT([&] { read_file(path, 4 * kMebibyte); }, refuses("a.gz", "cut off"));
}

TEST(Files, TextLosesItsByteOrderMark) {
  const ScratchFolder folder;
  EXPECT_EQ(read_text(folder.write("a.txt", "\xEF\xBB\xBFhi"), kMebibyte), "hi");
}

TEST(Files, MissingFilesAndFoldersAreNamed) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { read_file(folder.path() / "gone", 1); }, refuses("gone", "No such file"));
  EXPECT_THAT([&] { read_file(folder.path(), 1); }, refuses("Is a directory"));
  EXPECT_THAT([&] { write_file(folder.path() / "gone/a", ""); }, refuses("gone/a", "cannot write"));
}

TEST(Files, ExtensionIgnoresCaseAndGzip) {
  EXPECT_EQ(extension_of("x/Cells.LIB.gz"), ".lib");
}

}  // namespace lutra::test
