#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace lutra {

struct ImageShape {
  int channels = 0;
  int height = 0;
  int width = 0;

  std::int64_t bytes() const { return std::int64_t{channels} * height * width; }
  bool operator==(const ImageShape&) const = default;
};

/// Labelled images in memory.
struct ImageSet {
  /// A file, and how many of the images or labels came from it.
  struct Source {
    std::filesystem::path file;
    std::int64_t labels = 0;
  };

  ImageShape shape;
  std::vector<std::uint8_t> pixels;  ///< [image][y][x][channel]
  std::vector<std::int64_t> labels;
  std::vector<Source> sources;
  /// Whether a mirrored image keeps its label, as photographs do and digits do not.
  bool mirrors = false;

  std::int64_t size() const { return std::ssize(labels); }
  /// The fraction of the images that `other` holds too.
  double overlap(const ImageSet& other) const;
  /// A copy of some of the images.
  ImageSet subset(std::span<const std::int64_t> indices) const;
  /// Throws InputError, naming the file and the record, if a label is not below `classes`.
  void check_labels(std::int64_t classes) const;
};

enum class Split { kTraining, kEvaluation };

/// Reads CIFAR-10 binary or IDX files, plain or gzip. `path` is a folder with the usual file
/// names or, for evaluation, one file of images. Throws InputError.
ImageSet read_images(const std::filesystem::path& path, Split split);

bool has_training_images(const std::filesystem::path& path);

}  // namespace lutra
