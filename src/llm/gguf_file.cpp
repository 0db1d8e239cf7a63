#include "llm/gguf_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "llm/gguf_shapes.h"
#include "llm/library_errors.h"

namespace lutra::llm {
namespace {

using GgmlContext = std::unique_ptr<ggml_context, decltype(&ggml_free)>;

template <typename Number>
double load(const void* value) {
  Number number;
  std::memcpy(&number, value, sizeof number);
  return number;
}

}  // namespace

GgufFile::GgufFile(const std::filesystem::path& path)
    : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  if (!file_) throw InputError(path, fmt::format("cannot open: {}", std::strerror(errno)));
  if (!std::filesystem::is_regular_file(path)) throw InputError(path, "not a GGUF file");
  refuse_empty_tensors(path);
  capture_library_errors();
  ggml_context* shapes = nullptr;
  context_.reset(
      naming_file(path, [&] { return gguf_init_from_file_ptr(file_.get(), {true, &shapes}); }));
  if (!context_) {
    throw InputError(path, fmt::format("not a GGUF file, or its header is cut off or damaged ({})",
                                       take_library_error()));
  }
  const GgmlContext owner(shapes, ggml_free);
  const std::size_t size = std::filesystem::file_size(path);
  std::int64_t index = 0;
  for (ggml_tensor* shape = ggml_get_first_tensor(shapes); shape != nullptr;
       shape = ggml_get_next_tensor(shapes, shape)) {
    const StoredTensor tensor{
        shape->name, shape->type, shape->ne[0], ggml_nrows(shape),
        gguf_get_data_offset(metadata()) + gguf_get_tensor_offset(metadata(), index++)};
    if (tensor.offset > size || ggml_nbytes(shape) > size - tensor.offset) {
      throw InputError(
          path, fmt::format("cut off: it has {} bytes, and tensor {:?} ends at byte {}", size,
                            tensor.name, tensor.offset + ggml_nbytes(shape)));
    }
    tensors_.emplace(tensor.name, tensor);
  }
}

std::optional<double> GgufFile::number(const std::string& key) const {
  const std::int64_t index = gguf_find_key(metadata(), key.c_str());
  if (index < 0) return std::nullopt;
  static const std::map<gguf_type, double (*)(const void*)> kLoaders = {
      {GGUF_TYPE_UINT8, load<std::uint8_t>},   {GGUF_TYPE_INT8, load<std::int8_t>},
      {GGUF_TYPE_UINT16, load<std::uint16_t>}, {GGUF_TYPE_INT16, load<std::int16_t>},
      {GGUF_TYPE_UINT32, load<std::uint32_t>}, {GGUF_TYPE_INT32, load<std::int32_t>},
      {GGUF_TYPE_UINT64, load<std::uint64_t>}, {GGUF_TYPE_INT64, load<std::int64_t>},
      {GGUF_TYPE_FLOAT32, load<float>},        {GGUF_TYPE_FLOAT64, load<double>}};
  const auto loader = kLoaders.find(gguf_get_kv_type(metadata(), index));
  if (loader == kLoaders.end()) throw InputError(path_, key + " should be one number");
  return loader->second(gguf_get_val_data(metadata(), index));
}

std::optional<std::string> GgufFile::text(const std::string& key) const {
  const std::int64_t index = gguf_find_key(metadata(), key.c_str());
  if (index < 0) return std::nullopt;
  if (gguf_get_kv_type(metadata(), index) != GGUF_TYPE_STRING) {
    throw InputError(path_, key + " should be text");
  }
  return gguf_get_val_str(metadata(), index);
}

void GgufFile::read_rows(const StoredTensor& tensor, std::int64_t first,
                         std::span<std::uint8_t> out) const {
  const ssize_t count = pread(fileno(file_.get()), out.data(), out.size(),
                              tensor.offset + first * tensor.row_bytes());
  if (std::cmp_not_equal(count, out.size())) {
    throw InputError(path_, fmt::format("cannot read tensor {:?}: {}", tensor.name,
                                        count < 0 ? std::strerror(errno) : "the file has shrunk"));
  }
}

GgufWriter::GgufWriter(const std::filesystem::path& path, GgufContext metadata,
                       const std::vector<StoredTensor>& tensors)
    : file_(path) {
  gguf_remove_key(metadata.get(), GGUF_KEY_GENERAL_ALIGNMENT);
  const GgmlContext shapes(ggml_init({tensors.size() * ggml_tensor_overhead(), nullptr, true}),
                           ggml_free);
  for (const StoredTensor& tensor : tensors) {
    ggml_tensor* shape =
        ggml_new_tensor_2d(shapes.get(), tensor.type, tensor.row_length, tensor.rows);
    gguf_add_tensor(metadata.get(), ggml_set_name(shape, tensor.name.c_str()));
  }
  std::vector<std::uint8_t> header(gguf_get_meta_size(metadata.get()));
  gguf_get_meta_data(metadata.get(), header.data());
  append(header);
}

void GgufWriter::append(std::span<const std::uint8_t> bytes) {
  file_.append(bytes.data(), bytes.size());
  size_ += bytes.size();
}

void GgufWriter::end_tensor() {
  constexpr std::array<std::uint8_t, GGUF_DEFAULT_ALIGNMENT> kZeros{};
  append(std::span(kZeros).first(-size_ % kZeros.size()));
}

std::size_t GgufWriter::finish() {
  file_.finish();
  return size_;
}

}  // namespace lutra::llm
