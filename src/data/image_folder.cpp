#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "data/formats.h"
#include "data/image.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr int kUsualSide = 224;
constexpr double kUsualCropShare = 0.875;
constexpr int kDeepestFolder = 16;  // Stops a loop of links.

/// From a file to the model's pixels.
class Preprocessing {
 public:
  Preprocessing(const fs::path& folder, const DataRequest& request)
      : resize_(request.images.resize),
        interpolation_(request.images.interpolation.value_or(Interpolation::kBilinear)) {
    const DataRequest::Input& input = request.inputs.at(0);
    std::vector<std::int64_t> shape = input.shape.size() == 3 ? input.shape : std::vector(3, -1L);
    if (input.has_channels_last()) std::ranges::rotate(shape, shape.begin() + 2);
    grey_ = shape[0] == 1;
    const std::vector<int>& crop = request.images.crop;
    const auto side = [](std::int64_t declared) { return declared > 0 ? declared : kUsualSide; };
    crop_ = crop.empty() ? ImageSize(side(shape[1]), side(shape[2]))
                         : ImageSize(crop.front(), crop.back());
    if (!resize_.empty() && (resize_.front() < crop_.height || resize_.back() < crop_.width)) {
      throw InputError(folder, fmt::format("--resize is smaller than the crop of {} x {}",
                                           crop_.height, crop_.width));
    }
  }

  std::vector<std::int64_t> shape() const { return {crop_.height, crop_.width, grey_ ? 1 : 3}; }

  void read(const fs::path& file, std::uint8_t* out) const {
    Image image = read_image(file);
    if (const ImageSize size = resized(image.size); size != image.size || size != crop_) {
      image = resize_and_crop(image, size, crop_, interpolation_);
    }
    if (grey_) {
      write_grey(image, out);
    } else {
      std::ranges::copy(image.pixels, out);
    }
  }

 private:
  ImageSize resized(const ImageSize& size) const {
    if (resize_.size() == 2) return {resize_[0], resize_[1]};
    if (resize_.size() == 1) return with_shorter_side(size, resize_[0]);
    if (size == crop_ || crop_.height != crop_.width) return crop_;
    return with_shorter_side(size, crop_.height / kUsualCropShare);
  }

  std::vector<int> resize_;
  Interpolation interpolation_;
  ImageSize crop_;
  bool grey_ = false;
};

struct Listing {
  std::vector<std::string> files;
  std::vector<float> labels;
  std::int64_t skipped = 0;

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than kDeepestFolder.
  void add(const fs::directory_entry& entry, float label, int depth = 0) {
    static const std::set<std::string> kRead = {".jpeg", ".jpg", ".png"};
    static const std::set<std::string> kOther = {".avif", ".bmp", ".gif",  ".heic", ".pgm",
                                                 ".ppm",  ".tif", ".tiff", ".webp"};
    if (entry.is_directory()) {
      if (depth == kDeepestFolder)
        throw InputError(entry,
                         fmt::format("is over the limit of {} folders deep", kDeepestFolder));
      for (const fs::directory_entry& inner : visible_entries(entry)) add(inner, label, depth + 1);
    } else if (kRead.contains(extension_of(entry))) {
      files.push_back(entry.path());
      labels.push_back(label);
    } else {
      skipped += kOther.contains(extension_of(entry));
    }
  }
};

bool has_subfolders(const fs::path& folder) {
  return std::ranges::any_of(visible_entries(folder),
                             [](const fs::directory_entry& entry) { return entry.is_directory(); });
}

/// Of several, one with labels: a competition's "test" folder often has none.
std::optional<fs::path> split_folder(const fs::path& folder, Split split) {
  const std::vector<fs::directory_entry> entries = visible_entries(folder);
  std::optional<fs::path> found;
  for (const std::string& word : split_words(split)) {
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory() || lower_case(entry.path().filename()) != word) continue;
      if (has_subfolders(entry)) return entry;
      if (!found) found = entry;
    }
  }
  return found;
}

/// A listed class may go on after the folder's name, as in "n01440764 tench".
int listed_label(const fs::path& folder, const std::vector<std::string>& classes) {
  const std::string name = folder.filename();
  auto found = std::ranges::find(classes, name);
  if (found == classes.end()) {
    found = std::ranges::find_if(classes, [&](std::string_view line) {
      return line.substr(0, line.find_first_of(" \t,")) == name;
    });
  }
  if (found == classes.end()) throw InputError(folder, "is not among the --classes");
  return found - classes.begin();
}

std::optional<Dataset> read_folder(const fs::path& folder, const DataRequest& request) {
  const std::vector<fs::directory_entry> entries = visible_entries(folder);
  const auto listing = std::make_shared<Listing>();
  std::vector<std::string> classes = request.images.classes;
  const bool listed = !classes.empty();
  for (const fs::directory_entry& entry : entries) {
    if (!entry.is_directory()) continue;
    listing->add(entry, listed ? listed_label(entry, classes) : std::ssize(classes));
    if (!listed) classes.push_back(entry.path().filename());
  }
  const bool labelled = !listing->files.empty();
  for (const fs::directory_entry& entry : entries) {
    if (!labelled && !entry.is_directory()) listing->add(entry, 0);
  }
  if (listing->files.empty()) return {};

  const Preprocessing preprocessing(folder, request);
  const auto locate = [listing](std::int64_t record) { return listing->files[record]; };
  const auto read = [listing, preprocessing](std::int64_t record, void* out) {
    preprocessing.read(listing->files[record], static_cast<std::uint8_t*>(out));
  };
  Dataset set{.inputs = {{Column::Type::kPixels, preprocessing.shape(), read, locate}},
              .records = all_indices(std::ssize(listing->files)),
              .sources = {folder},
              .skipped_images = listing->skipped};
  if (!labelled) return set;
  set.classes = std::move(classes);
  set.labels = {
      .read = [listing](std::int64_t record,
                        void* out) { *static_cast<float*>(out) = listing->labels[record]; },
      .locate = locate};
  return set;
}

}  // namespace

std::optional<Dataset> open_image_folder(const fs::path& path, Split split,
                                         const DataRequest& request) {
  if (!fs::is_directory(path)) return {};
  std::optional<fs::path> training = split_folder(path, Split::kTraining);
  std::optional<fs::path> test = split_folder(path, Split::kEvaluation);
  // Alone and with no classes of its own, a "train" or a "valid" is itself a class.
  if (test && !training && !has_subfolders(*test)) test.reset();
  if (split == Split::kTraining) {
    return training && test ? read_folder(*training, request) : std::nullopt;
  }
  if (training && !has_subfolders(*training)) training.reset();
  return read_folder(test.value_or(training.value_or(path)), request);
}

}  // namespace lutra
