#pragma once

#include "data/dataset.h"

// The readers behind open_split. Each returns nothing if the path has no such split in its format.
namespace lutra {

/// CIFAR-10, CIFAR-100 and IDX.
std::optional<Dataset> open_binary_images(const std::filesystem::path& path, Split split,
                                          const DataRequest& request);
std::optional<Dataset> open_arrays(const std::filesystem::path& path, Split split,
                                   const DataRequest& request);
std::optional<Dataset> open_image_folder(const std::filesystem::path& path, Split split,
                                         const DataRequest& request);

/// Throws InputError if either is over the limit.
void check_counts(const std::filesystem::path& file, double examples, double values_in_each);

/// The words that name a split in file names, the preferred first.
std::vector<std::string> split_words(Split split);

/// A folder's entries in name order, less hidden ones and archivers' litter. Throws InputError.
std::vector<std::filesystem::directory_entry> visible_entries(const std::filesystem::path& folder);

std::string lower_case(std::string text);

/// From [channel][pixel] to [pixel][channel].
void interleave_channels(std::string_view planes, int channels, void* out);

}  // namespace lutra
