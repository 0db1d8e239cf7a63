#include "data/stored_array.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "data/formats.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxHeaderBytes = 1 << 16;
constexpr std::size_t kMaxAxes = 64;

auto open_archive(const fs::path& file) {
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(file.c_str(), ZIP_RDONLY, nullptr),
                                                   zip_discard);
  if (!archive) throw InputError(file, "cut off, unreadable, or not a NumPy .npz file");
  return archive;
}

std::shared_ptr<const RecordFile> extract(const ArrayPlace& place) {
  const auto archive = open_archive(place.file);
  zip_stat_t status;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
      zip_fopen(archive.get(), place.member.c_str(), 0), zip_fclose);
  if (!member || zip_stat(archive.get(), place.member.c_str(), 0, &status) != 0) {
    throw InputError(place.name(), zip_strerror(archive.get()));
  }
  if (status.size > fs::space(fs::temp_directory_path()).available) {
    throw InputError(place.name(), "too large to unpack in TMPDIR; save it as a .npy file");
  }
  const auto file = RecordFile::scratch();
  std::string chunk(kMebibyte, 0);
  while (const zip_int64_t count = zip_fread(member.get(), chunk.data(), chunk.size())) {
    if (count < 0 || std::cmp_greater(file->size() + count, status.size)) {
      throw InputError(place.name(), "damaged");
    }
    file->append(std::string_view(chunk).substr(0, count));
  }
  return file;
}

}  // namespace

std::vector<std::string> npz_members(const fs::path& file) {
  const auto archive = open_archive(file);
  std::vector<std::string> names;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char* name = zip_get_name(archive.get(), index, 0);
    if (name != nullptr && extension_of(name) == ".npy") names.emplace_back(name);
  }
  return names;
}

StoredArray::StoredArray(const ArrayPlace& place)
    : name_(place.name()),
      file_(place.member.empty() ? RecordFile::open(place.file) : extract(place)),
      header_(naming_file(name_, [&] {
        return parse_npy_header(file_->read(0, std::min(file_->size(), kMaxHeaderBytes)));
      })) {
  if (header_.shape.size() > kMaxAxes) {
    throw InputError(name_, fmt::format("has more axes than the limit of {}", kMaxAxes));
  }
  double promised = header_.type.size;
  for (const std::int64_t size : header_.shape) promised *= size;
  if (header_.shape.empty() || promised == 0) throw InputError(name_, "holds no examples");
  if (promised != file_->size() - header_.data_at) {
    throw InputError(name_, fmt::format("cut off or damaged: its header promises {:.0f} bytes of "
                                        "data, and it has {}",
                                        promised, file_->size() - header_.data_at));
  }
  record_bytes_ = promised / size();
  check_counts(name_, size(), 1.0 * record_bytes_ / header_.type.size);
  if (header_.fortran_order) make_row_major();
}

void StoredArray::make_row_major() {
  const int element = header_.type.size;
  const std::int64_t band = std::max<std::int64_t>(1, 32 * kMebibyte / record_bytes_);
  const auto copy = RecordFile::scratch();
  for (std::int64_t first = 0; first < size(); first += band) {
    const std::int64_t count = std::min(band, size() - first);
    std::string records(count * record_bytes_, 0);
    for (std::int64_t stored = 0; stored < record_bytes_ / element; ++stored) {
      std::int64_t place = 0;
      for (std::int64_t rest = stored; const std::int64_t extent : example_shape()) {
        place = place * extent + rest % extent;
        rest /= extent;
      }
      const std::string values =
          file_->read(header_.data_at + (stored * size() + first) * element, count * element);
      for (std::int64_t i = 0; i < count; ++i) {
        values.copy(&records[i * record_bytes_ + place * element], element, i * element);
      }
    }
    copy->append(records);
  }
  file_ = copy;
  header_.data_at = 0;
}

std::string StoredArray::record(std::int64_t index) const {
  return file_->read(header_.data_at + index * record_bytes_, record_bytes_);
}

std::string StoredArray::locate(std::int64_t index) const {
  return fmt::format("{}: row {}", name_, index);
}

Column StoredArray::as_numbers(Column::Type type) const {
  const auto read = [array = *this, type](std::int64_t index, void* out) {
    const std::string bytes = array.record(index);
    const bool whole = type == Column::Type::kInteger;
    const auto refuse = [&] {
      return InputError(fmt::format("{} holds a value that is not a {} number", array.locate(index),
                                    whole ? "whole" : "finite"));
    };
    if (array.header_.type == (whole ? NumberType{'i', 8} : NumberType{'f', 4})) {
      std::ranges::copy(bytes, static_cast<char*>(out));
    } else if (const auto values = decode_numbers(bytes, array.header_.type); !whole) {
      std::ranges::copy(values, static_cast<float*>(out));
    } else {
      const auto is_whole = [](double v) { return v == std::floor(v) && std::abs(v) <= 0x1p53; };
      if (!std::ranges::all_of(values, is_whole)) throw refuse();
      std::ranges::copy(values, static_cast<std::int64_t*>(out));
    }
    const std::span floats(static_cast<float*>(out),
                           whole ? 0 : bytes.size() / array.header_.type.size);
    if (!std::ranges::all_of(floats, [](float value) { return std::isfinite(value); }))
      throw refuse();
  };
  return {type, example_shape(), read, std::bind_front(&StoredArray::locate, *this)};
}

Column StoredArray::as_pixels() const {
  std::vector<std::int64_t> shape = example_shape();
  shape.resize(3, 1);
  const bool planar = shape[2] > 4;
  if (planar) std::ranges::rotate(shape, shape.begin() + 1);
  const auto read = [array = *this, planes = planar ? shape[2] : 1](std::int64_t index, void* out) {
    interleave_channels(array.record(index), planes, out);
  };
  return {Column::Type::kPixels, shape, read, std::bind_front(&StoredArray::locate, *this)};
}

}  // namespace lutra
