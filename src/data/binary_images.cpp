#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/npy.h"
#include "data/formats.h"
#include "data/record_file.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIdxImages = "images?idx[34]-ubyte";
constexpr int kCifarBytes = 3 * 32 * 32;

bool name_matches(const fs::path& file, const std::string& pattern) {
  return fnmatch(pattern.c_str(), file.filename().c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/// The matching files, in name order. A file that is there both plain and as gzip counts once.
std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern) {
  std::map<fs::path, fs::path> found;
  for (const fs::directory_entry& entry : visible_entries(folder)) {
    const fs::path& file = entry.path();
    if (!entry.is_regular_file()) continue;
    if (name_matches(file, pattern)) found.insert_or_assign(file.filename(), file);
    if (name_matches(file, pattern + ".gz")) found.emplace(file.stem(), file);
  }
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (const auto& [name, file] : found) files.push_back(file);
  return files;
}

/// Records of one size, over one file or several.
class Records {
 public:
  explicit Records(std::int64_t record_bytes) : record_bytes_(record_bytes) {}

  void add(const fs::path& path, std::shared_ptr<const RecordFile> file, std::int64_t header) {
    const std::int64_t first = size_;
    size_ += (file->size() - header) / record_bytes_;
    parts_.emplace(size_, Part{path, std::move(file), header, first});
  }
  std::int64_t size() const { return size_; }
  std::string read(std::int64_t record, std::int64_t from, std::int64_t count) const {
    const Part& part = parts_.upper_bound(record)->second;
    return part.file->read(part.header + (record - part.first) * record_bytes_ + from, count);
  }
  std::string locate(std::int64_t record) const {
    const Part& part = parts_.upper_bound(record)->second;
    return fmt::format("{}: record {}", part.path.string(), record - part.first + 1);
  }

 private:
  struct Part {
    fs::path path;
    std::shared_ptr<const RecordFile> file;
    std::int64_t header;
    std::int64_t first;
  };

  std::int64_t record_bytes_;
  std::int64_t size_ = 0;
  std::map<std::int64_t, Part> parts_;  ///< By the record after each one's last.
};

Column label_column(const Records& records, int byte) {
  return {.read =
              [=](std::int64_t record, void* out) {
                *static_cast<float*>(out) =
                    static_cast<std::uint8_t>(records.read(record, byte, 1)[0]);
              },
          .locate = std::bind_front(&Records::locate, records)};
}

/// CIFAR-100 has a coarse label before the fine one.
Dataset open_cifar(const std::vector<fs::path>& files, bool hundred, const DataRequest& request) {
  const int label_bytes = hundred ? 2 : 1;
  const int record_bytes = label_bytes + kCifarBytes;
  Records records(record_bytes);
  for (const fs::path& path : files) {
    const auto file = RecordFile::open(path);
    if (file->size() == 0 || file->size() % record_bytes != 0) {
      throw InputError(path, fmt::format("cut off, or not CIFAR-{} binary: its {} bytes are not a "
                                         "whole number of {}-byte records",
                                         hundred ? 100 : 10, file->size(), record_bytes));
    }
    records.add(path, file, 0);
  }
  const auto read = [=](std::int64_t record, void* out) {
    interleave_channels(records.read(record, label_bytes, kCifarBytes), 3, out);
  };
  return {.inputs = {{Column::Type::kPixels,
                      {32, 32, 3},
                      read,
                      std::bind_front(&Records::locate, records)}},
          .labels = label_column(records, hundred && request.outputs != 20),
          .records = all_indices(records.size()),
          .sources = files,
          .mirrors = true};
}

/// Returns the records, and the shape of each.
std::pair<Records, std::vector<std::int64_t>> open_idx_array(const fs::path& path, int least_rank,
                                                             int most_rank) {
  const auto file = RecordFile::open(path);
  const std::string start = file->read(0, std::min<std::int64_t>(file->size(), 20));
  const int rank = start.size() < 4 ? 0 : start[3];
  if (!start.starts_with(std::string_view("\0\0\x08", 3)) || rank < least_rank ||
      rank > most_rank) {
    throw InputError(path, fmt::format("not an IDX file of {} as unsigned bytes",
                                       least_rank == 1 ? "labels" : "images"));
  }
  const std::int64_t header = 4 + 4 * rank;
  if (file->size() < header) throw InputError(path, "cut off inside its header");
  const std::vector<double> sizes = decode_numbers(start.substr(4, 4 * rank), {'u', 4, true});
  double promised = 1;
  for (const double size : sizes) promised *= size;
  if (promised == 0) throw InputError(path, "holds no data");
  if (promised != file->size() - header) {
    throw InputError(path, fmt::format("cut off or damaged: its header promises {:.0f} bytes of "
                                       "data, and it has {}",
                                       promised, file->size() - header));
  }
  check_counts(path, sizes[0], promised / sizes[0]);
  Records records(promised / sizes[0]);
  records.add(path, file, header);
  return {records, {sizes.begin() + 1, sizes.end()}};
}

Dataset open_idx(const fs::path& images_file) {
  const fs::path folder = images_file.has_parent_path() ? images_file.parent_path() : ".";
  const std::string name = images_file.filename();
  const std::string stem = name.substr(0, lower_case(name).rfind("images"));
  std::string pattern;
  for (const char letter : stem) pattern += {'\\', letter};
  const std::vector<fs::path> labels_files = files_matching(folder, pattern + "labels?idx1-ubyte");
  if (labels_files.empty())
    throw InputError(images_file, "no " + stem + "labels-idx1-ubyte beside it");
  const auto array = open_idx_array(images_file, 3, 4);
  const Records& images = array.first;
  std::vector<std::int64_t> shape = array.second;
  const Records labels = open_idx_array(labels_files[0], 1, 1).first;
  if (labels.size() != images.size()) {
    throw InputError(labels_files[0], fmt::format("{} labels for the {} images of {}",
                                                  labels.size(), images.size(), name));
  }
  shape.resize(3, 1);
  Column pixels{Column::Type::kPixels, shape, nullptr, std::bind_front(&Records::locate, images)};
  pixels.read = [images, bytes = pixels.bytes()](std::int64_t record, void* out) {
    std::ranges::copy(images.read(record, 0, bytes), static_cast<char*>(out));
  };
  return {.inputs = {pixels},
          .labels = label_column(labels, 0),
          .records = all_indices(images.size()),
          .sources = {labels_files[0], images_file}};
}

}  // namespace

std::optional<Dataset> open_binary_images(const fs::path& path, Split split,
                                          const DataRequest& request) {
  const bool training = split == Split::kTraining;
  if (!fs::is_directory(path)) {
    if (training) return {};
    if (name_matches(path, fmt::format("*{}?(.gz)", kIdxImages))) return open_idx(path);
    if (extension_of(path) != ".bin") return {};
    const std::int64_t size = RecordFile::open(path)->size();
    const bool hundred =
        name_matches(path, "@(train|test).bin?(.gz)") && size % (kCifarBytes + 2) == 0;
    return open_cifar({path}, hundred, request);
  }
  const auto ten = files_matching(path, training ? "data_batch_+([0-9]).bin" : "test_batch.bin");
  const auto hundred = files_matching(path, training ? "train.bin" : "test.bin");
  const auto idx =
      files_matching(path, fmt::format("*{}?{}", training ? "train" : "@(t10k|test)", kIdxImages));
  if (idx.size() + hundred.size() + !ten.empty() > 1) {
    throw InputError(path, "holds more than one data set; give each a folder of its own");
  }
  if (!idx.empty()) return open_idx(idx[0]);
  if (ten.empty() && hundred.empty()) return {};
  return open_cifar(ten.empty() ? hundred : ten, ten.empty(), request);
}

}  // namespace lutra
