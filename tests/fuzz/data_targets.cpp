#include "data/dataset.h"
#include "fuzz.h"

namespace lutra {
namespace {

/// Opens a data set, and reads its first examples and all of its labels.
bool read_examples(const std::filesystem::path& path, const DataRequest& request) {
  return fuzz::accepts([&] {
    const Dataset set = open_test_data(path, request);
    for (const std::int64_t record : set.limited(3).records) {
      std::vector<char> values(set.inputs[0].bytes());
      set.inputs[0].read(record, values.data());
    }
    set.check_labels(10);
  });
}

}  // namespace

bool fuzz::arrays(std::string_view bytes) {
  const std::filesystem::path file = file_of(bytes.starts_with("PK") ? "a.npz" : "a.npy", bytes);
  read_examples(file.parent_path(), {.inputs = {{"a", {-1}, true}}});
  return read_examples(file, {});
}

/// The input is an IDX file of images, "LABELS" and one of labels; or else a CIFAR file.
bool fuzz::datasets(std::string_view bytes) {
  constexpr std::string_view kJoint = "LABELS";
  if (const std::size_t at = bytes.find(kJoint); at != std::string_view::npos) {
    file_of("t10k-labels-idx1-ubyte", bytes.substr(at + kJoint.size()));
    return read_examples(file_of("t10k-images-idx3-ubyte", bytes.substr(0, at)).parent_path(), {});
  }
  const bool hundred = read_examples(file_of("test.bin", bytes).parent_path(), {.outputs = 20});
  const bool ten = read_examples(file_of("data_batch_1.bin", bytes), {});
  return hundred || ten;
}

bool fuzz::images(std::string_view bytes) {
  const bool odd = bytes.size() % 2 == 1;
  return read_examples(
      file_of("image.png", bytes).parent_path(),
      {.inputs = {{"x", {odd ? 1 : 3, 4, 4}}},
       .images = {.interpolation = odd ? Interpolation::kBicubic : Interpolation::kBilinear}});
}

}  // namespace lutra
