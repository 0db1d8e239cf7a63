#include "base/files.h"

#include <zlib.h>

#include "base/output_check.h"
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

TEST(Files, Utf16BecomesUtf8) {
  using namespace std::string_view_literals;
  const ScratchFolder folder;
  const auto read = [&](std::string_view bytes) {
    return read_text(folder.write("a.txt", bytes), kMebibyte);
  };
  EXPECT_EQ(read("\xFF\xFE/\0/\0\xE9\0\x3D\xD8\x00\xDE"sv), "//é😀");
  EXPECT_EQ(read("\xFE\xFF\0h\0\xE9"sv), "hé");
  for (const auto bad : {"\xFF\xFEh"sv, "\xFF\xFE\x3D\xD8h\0"sv}) {
    EXPECT_THAT([&] { read(bad); }, refuses("a.txt", "UTF-16"));
  }
}

TEST(Files, MissingFilesAndFoldersAreNamed) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { read_file(folder.path() / "gone", 1); }, refuses("gone", "No such file"));
  EXPECT_THAT([&] { read_file(folder.path(), 1); }, refuses("Is a directory"));
  EXPECT_THAT([&] { write_file(folder.path() / "gone/a", ""); }, refuses("gone/a", "cannot write"));
}

TEST(Files, AnUnfinishedFileLeavesTheOldOneAndNothingElse) {
  const ScratchFolder folder;
  const auto path = folder.write("a", "old");
  const auto entries = [&] {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  const auto before = entries();
  NewFile(path).append("new", 3);
  EXPECT_EQ(read_file(path, 9), "old");
  EXPECT_EQ(entries(), before);
}

TEST(Files, AReplacedFileKeepsItsLinkAndPermissions) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const auto target = folder.write(std::string(255, 'a'), "old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(target, 9), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, AnOutputIsNoInputUnderAnyName) {
  const ScratchFolder folder;
  const auto input = folder.write("in", "x");
  const auto link = folder.path() / "link";
  const auto fresh = folder.path() / "fresh";
  create_symlink(input, link);
  EXPECT_THAT([&] { check_outputs({link}, {input}); }, refuses("link", "is an input"));
  EXPECT_THAT([&] { check_outputs({input}, {folder.path()}); }, refuses("part of the input"));
  EXPECT_THAT(([&] { check_outputs({fresh, folder.path() / "./fresh"}, {}); }),
              refuses("two outputs"));
  check_outputs({fresh, ""}, {input, folder.path()});
  EXPECT_FALSE(exists(fresh));
}

TEST(Files, ExtensionIgnoresCaseAndGzip) {
  EXPECT_EQ(extension_of("x/Cells.LIB.gz"), ".lib");
}

}  // namespace lutra::test
