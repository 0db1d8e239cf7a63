#include "search/design_folder.h"

#include "base/files.h"
#include "search/checksum.h"
#include "support/support.h"

namespace lutra::test {
namespace {

struct Folder : testing::Test {
  ScratchFolder scratch;
  std::filesystem::path out = scratch.path() / "out";

  DesignFolder open(int lambda, bool force = false) const {
    return {out, {{"lambda", lambda}}, {}, force};
  }
  void finish(int lambda, const char* file, bool force = false) const {
    const DesignFolder folder = open(lambda, force);
    write_file(folder.staging() / file, "x");
    folder.publish({{"format", kDesignFormat}, {"lambda", lambda}});
  }
};

TEST_F(Folder, ResumesOnlyTheSameJob) {
  write_file(open(1).checkpoints() / "stage.pt", "x");
  EXPECT_TRUE(open(1).resumed());
  EXPECT_THAT([&] { open(2); }, refuses("unfinished run", "lambda", "--force"));
  EXPECT_THAT([&] { read_design(out); }, refuses("no design.json"));
  EXPECT_FALSE(exists(open(2, true).checkpoints() / "stage.pt"));
}

TEST_F(Folder, AFinishedDesignStaysUntilItsReplacementIsReady) {
  finish(1, "old.v");
  write_file(out / "notes.txt", "mine");
  EXPECT_THAT([&] { open(1); }, refuses("finished design"));
  EXPECT_FALSE(open(1, true).resumed());
  EXPECT_EQ(read_design(out)["lambda"], 1);
  EXPECT_TRUE(exists(out / "old.v"));
  finish(2, "new.v", true);
  EXPECT_EQ(read_design(out)["files"], Json({"new.v"}));
  EXPECT_FALSE(exists(out / "old.v"));
  EXPECT_TRUE(exists(out / "notes.txt"));
}

TEST_F(Folder, TheNextJobCompletesAReplacementThatWasCutShort) {
  finish(1, "old.v");
  // A folder in a staged file's way stops the move half done.
  create_directories(out / "z.v/inner");
  {
    const DesignFolder folder = open(2, true);
    write_file(folder.staging() / "a.v", "x");
    write_file(folder.staging() / "z.v", "x");
    EXPECT_THROW(folder.publish({{"format", kDesignFormat}}), std::filesystem::filesystem_error);
  }
  EXPECT_THAT([&] { read_design(out); }, refuses("no design.json"));
  remove_all(out / "z.v");
  EXPECT_THAT([&] { open(2); }, refuses("finished design"));
  EXPECT_THAT(design_files(out), testing::ElementsAre(out / "a.v", out / "z.v", out / kDesignFile));
  EXPECT_FALSE(exists(out / "old.v"));
}

TEST_F(Folder, ProtectsForeignFilesInputsAndRunningJobs) {
  create_directory(out);
  write_file(out / "model.onnx", "mine");
  EXPECT_THAT([&] { open(1); }, refuses("other files"));
  EXPECT_THAT(([&] { DesignFolder(out, {}, {out / "model.onnx"}, true); }),
              refuses("holds the input"));
  const DesignFolder running = open(1, true);
  EXPECT_THAT([&] { open(1, true); }, refuses("another run"));
}

TEST_F(Folder, RefusesALaterFormat) {
  scratch.write("design.json", R"({"format": 99})");
  EXPECT_THAT([&] { read_design(scratch.path()); }, refuses("design.json", "later"));
}

TEST_F(Folder, ChecksumsAreSha256) {
  EXPECT_THAT(checksum(scratch.write("a", "abc")), testing::StartsWith("ba7816bf8f01cfea"));
}

}  // namespace
}  // namespace lutra::test
