#include "data/dataset.h"

#include <set>

#include "base/npy.h"
#include "data/image.h"
#include "data/pixels.h"
#include "support/support.h"

namespace lutra::test {
namespace {

using namespace std::string_literals;

std::string cifar_record(char label) {
  return label + std::string(1024, 10) + std::string(1024, 20) + std::string(1024, 30);
}

const std::string kTwoImages = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x03"s + "abcdef";
const std::string kTwoLabels = "\0\0\x08\x01\0\0\0\x02\x04\x07"s;

template <typename T>
std::vector<T> values(const Dataset& set, const Column& column) {
  std::vector<T> all(set.size() * column.elements());
  for (T* next = all.data(); const std::int64_t record : set.records) {
    column.read(record, next);
    next += column.elements();
  }
  return all;
}

std::vector<float> labels(const Dataset& set) {
  return set.labels ? values<float>(set, *set.labels) : std::vector<float>{};
}

std::vector<std::uint8_t> pixels(const Dataset& set) {
  return values<std::uint8_t>(set, set.inputs.at(0));
}

std::string grey_jpeg(int height, int width, std::uint8_t shade) {
  return encode_jpeg({{height, width}, std::vector(3 * height * width, shade)});
}

// 2 x 1 pixels, red then blue, with an alpha channel.
const std::string kPng =
    "\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x02\x00\x00"
    "\x00\x01\x08\x06\x00\x00\x00\xf4\x22\x7f\x8a\x00\x00\x00\x11\x49\x44\x41\x54\x78\x9c\x63"
    "\xf8\xcf\xc0\xc0\xc9\xc0\xf0\xff\x04\x00\x0a\xf4\x02\xd0\x8f\x40\x16\x0f\x00\x00\x00\x00"
    "\x49\x45\x4e\x44\xae\x42\x60\x82"s;

}  // namespace

TEST(Cifar, JoinsBatchesAndInterleavesChannels) {
  const ScratchFolder folder;
  folder.write("data_batch_1.bin", cifar_record(3));
  folder.write("DATA_BATCH_2.BIN", cifar_record(12));
  folder.write("data_batch_1.bin.gz", cifar_record(3));
  const Dataset set = open_split(folder.path(), Split::kTraining, {}).value_or(Dataset{});
  EXPECT_THAT(labels(set), testing::UnorderedElementsAre(3, 12));
  EXPECT_THAT(pixels(set), testing::SizeIs(2 * 3072));
  EXPECT_THAT(std::span<const std::uint8_t>(pixels(set)).first(4),
              testing::ElementsAre(10, 20, 30, 10));
  EXPECT_THAT([&] { set.check_labels(10); }, refuses("DATA_BATCH_2.BIN", "record 1", "label 12"));
  EXPECT_THAT([&] { open_test_data(folder.path(), {}); }, refuses("test_batch.bin"));
}

TEST(Cifar, RefusesACutOffFile) {
  const ScratchFolder folder;
  const auto file = folder.write("test_batch.bin", cifar_record(1) + "x");
  EXPECT_THAT([&] { open_test_data(file, {}); }, refuses("test_batch", "cut off"));
}

TEST(Idx, ReadsEitherSpellingOfTheNames) {
  const ScratchFolder folder;
  folder.write("t10k-images.idx3-ubyte", kTwoImages);
  folder.write("t10k-labels.idx1-ubyte", kTwoLabels);
  const Dataset set = open_test_data(folder.path(), {});
  EXPECT_THAT(set.inputs.at(0).shape, testing::ElementsAre(1, 3, 1));
  EXPECT_THAT(labels(set), testing::ElementsAre(4, 7));
  EXPECT_EQ(pixels(set).back(), 'f');
}

TEST(Idx, TakesCapitalsAndBracketsInNames) {
  const ScratchFolder folder;
  folder.write("SET [1]-T10K-IMAGES-IDX3-UBYTE", kTwoImages);
  folder.write("SET [1]-T10K-LABELS-IDX1-UBYTE", kTwoLabels);
  EXPECT_THAT(labels(open_test_data(folder.path(), {})), testing::ElementsAre(4, 7));
}

/// A stored design finds its held-out examples again from the seed.
TEST(Shuffling, GivesTheOrderThatStoredDesignsRelyOn) {
  EXPECT_THAT(shuffled_indices(1000, 1, 5), testing::ElementsAre(535, 279, 177, 607, 99));
}

TEST(Idx, RefusesDamagedFiles) {
  const ScratchFolder folder;
  const auto images = folder.write("t10k-images-idx3-ubyte", kTwoImages);
  const auto read = [&] { open_test_data(images, {}); };
  EXPECT_THAT(read, refuses("labels"));
  folder.write("t10k-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x04"s);
  EXPECT_THAT(read, refuses("1 labels for the 2 images"));
  for (std::size_t length = 0; length < kTwoImages.size(); ++length) {
    folder.write("t10k-images-idx3-ubyte", kTwoImages.substr(0, length));
    EXPECT_THAT(read, refuses("t10k-images-idx3-ubyte"));
  }
}

TEST(Arrays, ReadEitherOrderAndRefuseAFileCutOffAnywhere) {
  const ScratchFolder folder;
  std::string bytes =
      format_npy_header("|i1", std::array{2L, 2L, 3L}) + "\0\1\2\3\4\5\6\7\10\11\12\377"s;
  const auto read = [&](std::string_view content) {
    const Dataset set = open_test_data(folder.write("x.npy", content), {});
    return values<float>(set, set.inputs.at(0));
  };
  EXPECT_THAT(read(bytes), testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -1));
  bytes.replace(bytes.find("False"), 5, "True ");
  EXPECT_THAT(read(bytes), testing::ElementsAre(0, 4, 8, 2, 6, 10, 1, 5, 9, 3, 7, -1));
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_THAT([&] { read(bytes.substr(0, length)); }, refuses("x.npy"));
  }
}

TEST(ImageFolder, LabelsByFolderAndLimitsEvenly) {
  const ScratchFolder folder;
  for (const std::string name : {"b", "a", "empty", "valid"}) {
    std::filesystem::create_directory(folder.path() / name);
    if (name == "empty") continue;
    folder.write(name + "/wide.JPG", grey_jpeg(9, 200, name[0]));
    folder.write(name + "/tiny.jpeg", grey_jpeg(1, 1, name[0]));
  }
  const Dataset set = open_test_data(folder.path(), {.inputs = {{"x", {1, 2, 2}}}}).limited(3);
  EXPECT_THAT(labels(set), testing::ElementsAre(0, 1, 3));
  const std::vector<std::uint8_t> seen = pixels(set);
  EXPECT_EQ(std::string(seen.begin(), seen.end()), "aaaabbbbvvvv");
}

TEST(ImageFiles, AreRefusedWhenCutOff) {
  const ScratchFolder folder;
  EXPECT_THAT(read_image(folder.write("i.png", kPng)).pixels,
              testing::ElementsAre(255, 0, 0, 0, 0, 255));
  // A PNG file's last 20 bytes come after its pixels.
  for (const std::string& bytes : {kPng.substr(0, kPng.size() - 20), grey_jpeg(20, 20, 9)}) {
    for (std::size_t length = 0; length < bytes.size(); length += 3) {
      EXPECT_THAT([&] { read_image(folder.write("i.png", bytes.substr(0, length))); },
                  refuses("i.png"));
    }
  }
}

TEST(Batches, NormaliseShiftAndMirror) {
  const Column column{Column::Type::kPixels, {8, 8, 1}, [](std::int64_t, void* out) {
                        std::fill_n(static_cast<std::uint8_t*>(out), 64, 0);
                        static_cast<std::uint8_t*>(out)[3 * 8 + 1] = 255;
                      }};
  const Dataset set{.records = {0}};
  const auto bright_pixel = [&](const Augmentation& augmentation) {
    std::vector<float> out(64);
    fill_image(set, column, 0, {{0.5F}, {0.25F}}, augmentation, out.data());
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
