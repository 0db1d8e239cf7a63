#include "data/image_set.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <string>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileBytes = 4096 * kMebibyte;

bool name_matches(const fs::path& file, const std::string& pattern) {
  return fnmatch(pattern.c_str(), file.filename().c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/// The matching files, in name order. A file that is there both plain and as gzip counts once.
std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern) {
  std::map<fs::path, fs::path> found;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    if (!fs::is_regular_file(file)) continue;
    if (name_matches(file, pattern)) found.insert_or_assign(file.filename(), file);
    if (name_matches(file, pattern + ".gz")) found.emplace(file.stem(), file);
  }
  if (error) throw InputError(folder, "cannot list: " + error.message());
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (const auto& [name, file] : found) files.push_back(file);
  return files;
}

ImageSet read_cifar(const std::vector<fs::path>& files) {
  constexpr int kPlane = 32 * 32;
  constexpr int kRecord = 1 + 3 * kPlane;
  ImageSet set{.shape = {3, 32, 32}, .mirrors = true};
  for (const fs::path& file : files) {
    const std::string bytes = read_file(file, kMaxFileBytes);
    if (bytes.empty() || bytes.size() % kRecord != 0) {
      throw InputError(file, fmt::format("cut off, or not CIFAR-10 binary: its {} bytes are not a "
                                         "whole number of {}-byte records",
                                         bytes.size(), kRecord));
    }
    const std::int64_t count = bytes.size() / kRecord;
    set.pixels.resize((set.size() + count) * set.shape.bytes());
    for (std::size_t at = 0; at < bytes.size(); at += kRecord) {
      std::uint8_t* image = &set.pixels[set.size() * set.shape.bytes()];
      for (int pixel = 0; pixel < kPlane; ++pixel) {
        for (int c = 0; c < 3; ++c) *image++ = bytes[at + 1 + c * kPlane + pixel];
      }
      set.labels.push_back(static_cast<std::uint8_t>(bytes[at]));
    }
    set.sources.push_back({file, count});
  }
  return set;
}

struct IdxArray {
  std::vector<int> sizes;
  std::vector<std::uint8_t> values;
};

IdxArray read_idx_array(const fs::path& file, int least_rank, int most_rank) {
  const std::string bytes = read_file(file, kMaxFileBytes);
  const int rank = bytes.size() < 4 ? 0 : bytes[3];
  if (!bytes.starts_with(std::string_view("\0\0\x08", 3)) || rank < least_rank ||
      rank > most_rank) {
    throw InputError(file, fmt::format("not an IDX file of {} as unsigned bytes",
                                       least_rank == 1 ? "labels" : "images"));
  }
  const std::size_t header = 4 + 4 * rank;
  if (bytes.size() < header) throw InputError(file, "cut off inside its header");
  IdxArray array;
  double promised = 1;
  for (std::size_t at = 4; at < header; at += 4) {
    std::uint32_t size = 0;
    for (int i = 0; i < 4; ++i) size = size << 8 | static_cast<std::uint8_t>(bytes[at + i]);
    array.sizes.push_back(size);
    promised *= size;
  }
  if (promised == 0) throw InputError(file, "holds no data");
  if (promised != bytes.size() - header || std::ranges::min(array.sizes) < 0) {
    throw InputError(file, fmt::format("cut off or damaged: its header promises {:.0f} bytes of "
                                       "data, and it has {}",
                                       promised, bytes.size() - header));
  }
  array.values.assign(bytes.begin() + header, bytes.end());
  return array;
}

constexpr std::string_view kIdxImages = "images?idx[34]-ubyte";

ImageSet read_idx(const fs::path& images_file) {
  const fs::path folder = images_file.has_parent_path() ? images_file.parent_path() : ".";
  const std::string name = images_file.filename();
  const std::string labels_name = name.substr(0, name.rfind("images")) + "labels?idx1-ubyte";
  const std::vector<fs::path> labels_files = files_matching(folder, labels_name);
  if (labels_files.empty()) throw InputError(images_file, "no " + labels_name + " beside it");
  IdxArray images = read_idx_array(images_file, 3, 4);
  const IdxArray labels = read_idx_array(labels_files[0], 1, 1);
  if (labels.sizes[0] != images.sizes[0]) {
    throw InputError(labels_files[0], fmt::format("{} labels for the {} images of {}",
                                                  labels.sizes[0], images.sizes[0], name));
  }
  return {
      .shape = {images.sizes.size() == 4 ? images.sizes[3] : 1, images.sizes[1], images.sizes[2]},
      .pixels = std::move(images.values),
      .labels = {labels.values.begin(), labels.values.end()},
      .sources = {{labels_files[0], labels.sizes[0]}, {images_file, 0}}};
}

/// The CIFAR-10 files and the IDX image files of a split.
auto split_files(const fs::path& folder, Split split) {
  const bool training = split == Split::kTraining;
  return std::pair{files_matching(folder, training ? "data_batch_+([0-9]).bin" : "test_batch.bin"),
                   files_matching(folder, fmt::format("*{}?{}", training ? "train" : "@(t10k|test)",
                                                      kIdxImages))};
}

}  // namespace

bool has_training_images(const fs::path& path) {
  if (!fs::is_directory(path)) return false;
  const auto [cifar, idx] = split_files(path, Split::kTraining);
  return !cifar.empty() || !idx.empty();
}

double ImageSet::overlap(const ImageSet& other) const {
  const auto image = [](const ImageSet& set, std::int64_t index) {
    return std::string_view(reinterpret_cast<const char*>(&set.pixels[index * set.shape.bytes()]),
                            set.shape.bytes());
  };
  std::unordered_set<std::string_view> others;
  for (std::int64_t index = 0; index < other.size(); ++index) others.insert(image(other, index));
  double shared = 0;
  for (std::int64_t index = 0; index < size(); ++index)
    shared += others.contains(image(*this, index));
  return shared / size();
}

ImageSet ImageSet::subset(std::span<const std::int64_t> indices) const {
  ImageSet part{.shape = shape, .mirrors = mirrors};
  for (const std::int64_t index : indices) {
    const auto image = pixels.begin() + index * shape.bytes();
    part.pixels.insert(part.pixels.end(), image, image + shape.bytes());
    part.labels.push_back(labels[index]);
  }
  return part;
}

void ImageSet::check_labels(std::int64_t classes) const {
  auto label = labels.begin();
  for (const Source& source : sources) {
    for (std::int64_t record = 1; record <= source.labels; ++record, ++label) {
      if (*label < classes) continue;
      throw InputError(
          source.file,
          fmt::format("record {} has label {}, out of range for the model's {} classes", record,
                      *label, classes));
    }
  }
}

ImageSet read_images(const fs::path& path, Split split) {
  const bool training = split == Split::kTraining;
  if (!fs::exists(path)) throw InputError(path, "no such file or folder");
  if (!fs::is_directory(path)) {
    if (training) throw InputError(path, "training needs a folder of training and test files");
    if (extension_of(path) == ".bin") return read_cifar({path});
    if (name_matches(path, fmt::format("*{}?(.gz)", kIdxImages))) return read_idx(path);
    throw InputError(path, "not a CIFAR-10 .bin file or an IDX *-images-idx3-ubyte file");
  }
  const auto [cifar, idx] = split_files(path, split);
  if (!idx.empty() && idx.size() + cifar.size() > 1) {
    throw InputError(path, "holds more than one data set; give each a folder of its own");
  }
  if (!cifar.empty()) return read_cifar(cifar);
  if (!idx.empty()) return read_idx(idx[0]);
  throw InputError(path, training ? "no training images: expected data_batch_1.bin (CIFAR-10) or "
                                    "train-images-idx3-ubyte (IDX)"
                                  : "no test images: expected test_batch.bin (CIFAR-10) or "
                                    "t10k-images-idx3-ubyte (IDX)");
}

}  // namespace lutra
