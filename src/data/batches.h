#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/image_set.h"

namespace lutra {

/// A model's input is (pixel / 255 - mean) / deviation, with one figure or one for each channel.
struct Normalisation {
  std::vector<float> mean = {0};
  std::vector<float> deviation = {1};

  /// Throws InputError if it does not suit images of that many channels.
  void check(int channels) const;
};

struct Augmentation {
  bool crop = false;  ///< Shift by up to an eighth of the image's size, filling with black.
  bool flip = false;  ///< Mirror half of the images left to right.
  std::uint64_t seed = 0;
};

/// Writes the chosen images, normalised, as [image][y][x][channel]. What happens to an image
/// depends on the seed and its index alone, so batches may be cut up in any way.
void fill_batch(const ImageSet& set, std::span<const std::int64_t> indices,
                const Normalisation& normalisation, const Augmentation& augmentation, float* out);

/// The numbers below `count`, in an order that depends on the seed alone.
std::vector<std::int64_t> shuffled_indices(std::int64_t count, std::uint64_t seed);

/// Up to `count` of the images, chosen by the seed.
ImageSet random_sample(const ImageSet& set, std::int64_t count, std::uint64_t seed);

}  // namespace lutra
