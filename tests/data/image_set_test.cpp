#include "data/image_set.h"

#include <set>

#include "data/batches.h"
#include "support/support.h"

namespace lutra::test {
namespace {

using namespace std::string_literals;

std::string cifar_record(char label) {
  return label + std::string(1024, 10) + std::string(1024, 20) + std::string(1024, 30);
}

const std::string kTwoImages = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x03"s + "abcdef";
const std::string kTwoLabels = "\0\0\x08\x01\0\0\0\x02\x04\x07"s;

}  // namespace

TEST(Cifar, JoinsBatchesAndInterleavesChannels) {
  const ScratchFolder folder;
  folder.write("data_batch_1.bin", cifar_record(3));
  folder.write("DATA_BATCH_2.BIN", cifar_record(12));
  folder.write("data_batch_1.bin.gz", cifar_record(3));
  const ImageSet set = read_images(folder.path(), Split::kTraining);
  EXPECT_THAT(set.labels, testing::UnorderedElementsAre(3, 12));
  EXPECT_THAT(std::span(set.pixels).first(4), testing::ElementsAre(10, 20, 30, 10));
  EXPECT_THAT([&] { set.check_labels(10); }, refuses("DATA_BATCH_2.BIN", "record 1", "label 12"));
  EXPECT_THAT([&] { read_images(folder.path(), Split::kEvaluation); }, refuses("test_batch.bin"));
}

TEST(Cifar, RefusesACutOffFile) {
  const ScratchFolder folder;
  const auto file = folder.write("test_batch.bin", cifar_record(1) + "x");
  EXPECT_THAT([&] { read_images(file, Split::kEvaluation); }, refuses("test_batch", "cut off"));
}

TEST(Idx, ReadsEitherSpellingOfTheNames) {
  const ScratchFolder folder;
  folder.write("t10k-images.idx3-ubyte", kTwoImages);
  folder.write("t10k-labels.idx1-ubyte", kTwoLabels);
  const ImageSet set = read_images(folder.path(), Split::kEvaluation);
  EXPECT_EQ(set.shape, (ImageShape{1, 1, 3}));
  EXPECT_THAT(set.labels, testing::ElementsAre(4, 7));
  EXPECT_EQ(set.pixels.back(), 'f');
}

TEST(Idx, RefusesDamagedFiles) {
  const ScratchFolder folder;
  const auto images = folder.write("t10k-images-idx3-ubyte", kTwoImages);
  const auto read = [&] { read_images(images, Split::kEvaluation); };
  EXPECT_THAT(read, refuses("labels"));
  folder.write("t10k-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x04"s);
  EXPECT_THAT(read, refuses("1 labels for the 2 images"));
  for (std::size_t length = 0; length < kTwoImages.size(); ++length) {
    folder.write("t10k-images-idx3-ubyte", kTwoImages.substr(0, length));
    EXPECT_THAT(read, refuses("t10k-images-idx3-ubyte"));
  }
}

TEST(Batches, NormaliseShiftAndMirror) {
  ImageSet set{.shape = {1, 8, 8}, .pixels = std::vector<std::uint8_t>(64), .labels = {0}};
  set.pixels[3 * 8 + 1] = 255;
  const std::vector<std::int64_t> first = {0};
  const auto bright_pixel = [&](const Augmentation& augmentation) {
    std::vector<float> out(64);
    fill_batch(set, first, {{0.5F}, {0.25F}}, augmentation, out.data());
    EXPECT_EQ(std::ranges::count(out, -2.0F), 63);
    return std::ranges::find(out, 2.0F) - out.begin();
  };
  EXPECT_EQ(bright_pixel({}), 25);
  std::set<std::int64_t> cropped;
  std::set<std::int64_t> flipped;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    cropped.insert(bright_pixel({.crop = true, .seed = seed}));
    flipped.insert(bright_pixel({.flip = true, .seed = seed}));
  }
  EXPECT_THAT(cropped, testing::ElementsAre(16, 17, 18, 24, 25, 26, 32, 33, 34));
  EXPECT_THAT(flipped, testing::ElementsAre(25, 30));
}

TEST(Batches, NormalisationMustSuitTheImages) {
  EXPECT_THAT(([] { Normalisation{{0, 0}, {1}}.check(3); }), refuses("--mean has 2"));
  EXPECT_THAT(([] { Normalisation{{125}, {63}}.check(3); }), refuses("pixel / 255"));
  EXPECT_THAT(([] { Normalisation{{0}, {0}}.check(3); }), refuses("--std"));
}

}  // namespace lutra::test
