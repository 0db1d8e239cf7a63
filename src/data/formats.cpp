#include "data/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace lutra {

namespace fs = std::filesystem;

void check_counts(const fs::path& file, double examples, double values_in_each) {
  constexpr double kMost = 1e9;
  if (examples > kMost || values_in_each > kMost) {
    throw InputError(
        file, fmt::format("has {:.0f} examples of {:.0f} values; the limit for each is a billion",
                          examples, values_in_each));
  }
}

std::vector<std::string> split_words(Split split) {
  if (split == Split::kTraining) return {"train", "training"};
  return {"test", "testing", "val", "valid", "validation"};
}

std::vector<fs::directory_entry> visible_entries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "__MACOSX") entries.push_back(entry);
  }
  if (error) throw InputError(folder, "cannot list: " + error.message());
  std::ranges::sort(entries);
  return entries;
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

void interleave_channels(std::string_view planes, int channels, void* out) {
  const std::size_t pixels = planes.size() / channels;
  auto* next = static_cast<char*>(out);
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    for (int c = 0; c < channels; ++c) *next++ = planes[c * pixels + pixel];
  }
}

}  // namespace lutra
