#include "data/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_set>

#include "base/error.h"
#include "data/formats.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

/// Good within one process only.
std::size_t example_hash(const Dataset& set, std::int64_t example) {
  std::string bytes;
  for (const Column& input : set.inputs) {
    std::string values(input.bytes(), 0);
    input.read(set.records[example], values.data());
    bytes += values;
  }
  return std::hash<std::string>()(bytes);
}

}  // namespace

std::int64_t Column::elements() const {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t Column::bytes() const {
  if (type == Type::kPixels) return elements();
  return elements() * (type == Type::kFloat ? sizeof(float) : sizeof(std::int64_t));
}

Dataset Dataset::subset(std::span<const std::int64_t> examples) const {
  Dataset part = *this;
  part.records.clear();
  for (const std::int64_t example : examples) part.records.push_back(records[example]);
  return part;
}

Dataset Dataset::limited(std::int64_t count) const {
  std::vector<std::int64_t> examples = all_indices(std::min(count, size()));
  if (!classes.empty()) {
    for (std::int64_t& example : examples) example = example * size() / std::ssize(examples);
  }
  return subset(examples);
}

double Dataset::overlap(const Dataset& other) const {
  constexpr std::int64_t kSample = 60000;
  std::unordered_set<std::size_t> own;
  for (std::int64_t example = 0; example < size(); ++example)
    own.insert(example_hash(*this, example));
  const std::vector<std::int64_t> sample = shuffled_indices(other.size(), 0, kSample);
  const double shared = std::ranges::count_if(
      sample, [&](std::int64_t example) { return own.contains(example_hash(other, example)); });
  return shared / sample.size() * other.size() / std::min(size(), other.size());
}

void Dataset::check_labels(std::int64_t count) const {
  if (!labels || labels->elements() != 1) return;
  for (const std::int64_t record : records) {
    float label = 0;
    labels->read(record, &label);
    if (label >= 0 && label < count && label == std::floor(label)) continue;
    throw InputError(fmt::format("{} has label {}, out of range for the model's {} classes",
                                 labels->locate(record), label, count));
  }
}

std::optional<Dataset> open_split(const fs::path& path, Split split, const DataRequest& request) {
  if (!fs::exists(path)) throw InputError(path, "no such file or folder");
  for (const auto open : {open_binary_images, open_arrays, open_image_folder}) {
    std::optional<Dataset> set = open(path, split, request);
    if (!set) continue;
    if (set->inputs.size() != request.inputs.size()) {
      throw InputError(path, fmt::format("holds images, and the model has {} inputs; give an array "
                                         "for each",
                                         request.inputs.size()));
    }
    return set;
  }
  return {};
}

Dataset open_test_data(const fs::path& path, const DataRequest& request) {
  std::optional<Dataset> set = open_split(path, Split::kEvaluation, request);
  if (set) return std::move(*set);
  throw InputError(path,
                   "no test data: expected JPEG or PNG files, .npy or .npz arrays, test_batch.bin "
                   "or test.bin (the binary CIFAR-10 or CIFAR-100), or t10k-images-idx3-ubyte");
}

std::vector<std::int64_t> all_indices(std::int64_t count) {
  std::vector<std::int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<std::int64_t> shuffled_indices(std::int64_t count, std::uint64_t seed,
                                           std::int64_t kept) {
  std::vector<std::int64_t> indices = all_indices(count);
  std::ranges::shuffle(indices, std::mt19937_64(seed));
  indices.resize(std::min(count, kept));
  return indices;
}

}  // namespace lutra
