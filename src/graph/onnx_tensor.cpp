#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "graph/onnx_proto.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;
using Proto = onnx::TensorProto;

/// Download caches keep a model and its data as links into one store, so the folder that the
/// model's own link leads to counts as the model's too.
fs::path external_file(const fs::path& model, const fs::path& location) try {
  const fs::path folder = fs::absolute(model).parent_path();
  const fs::path file = folder / location;
  // The system would open only the part before a NUL.
  if (location.native().find('\0') != std::string::npos || location.is_absolute() ||
      location.lexically_normal().string().starts_with("../") ||
      !(is_within(file, folder) || is_within(file, fs::canonical(model).parent_path()))) {
    throw InputError(
        model, fmt::format("its external data {:?} lies outside its folder", location.string()));
  }
  if (!fs::is_regular_file(file)) {
    throw InputError(model, fmt::format("its external data {} is missing", file.string()));
  }
  return file;
} catch (const fs::filesystem_error& error) {
  throw InputError(model, "cannot open its external data: " + error.code().message());
}

std::string external_bytes(const Proto& tensor, double size, Graph& graph) {
  std::map<std::string, std::string> fields;
  for (const auto& entry : tensor.external_data()) fields[entry.key()] = entry.value();
  const fs::path file = external_file(graph.file, fields["location"]);
  graph.data_files.insert(file);
  const std::string& text = fields["offset"];
  std::uint64_t offset = 0;
  const bool is_number =
      text.empty() ||
      std::from_chars(text.data(), text.data() + text.size(), offset).ec == std::errc{};
  if (!is_number || !(size + offset <= fs::file_size(file))) {
    throw InputError(file, fmt::format("cut off before the end of tensor '{}'", tensor.name()));
  }
  std::string bytes(static_cast<std::size_t>(size), 0);
  if (!std::ifstream(file, std::ios::binary).seekg(offset).read(bytes.data(), bytes.size())) {
    throw InputError(file, "cannot read");
  }
  return bytes;
}

/// The elements, each a T, from whichever of its three places the tensor keeps them in.
template <typename T, typename Values>
std::string stored_bytes(const Proto& tensor, const Values& listed, Graph& graph) {
  double size = sizeof(T);
  for (const std::int64_t extent : tensor.dims()) size *= extent < 0 ? NAN : 1.0 * extent;
  if (tensor.data_location() == Proto::EXTERNAL) return external_bytes(tensor, size, graph);
  std::string bytes = tensor.has_raw_data() ? tensor.raw_data() : bytes_as<T>(listed);
  if (size != bytes.size()) {
    throw InputError(graph.file,
                     fmt::format("the data of tensor '{}' does not fill its shape", tensor.name()));
  }
  return bytes;
}

template <typename T, typename Convert>
std::string as_floats(const std::string& bytes, const Convert& convert) {
  std::vector<float> values(bytes.size() / sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) {
    T stored;
    std::memcpy(&stored, &bytes[i * sizeof(T)], sizeof(T));
    values[i] = convert(stored);
  }
  return bytes_as<float>(values);
}

}  // namespace

std::optional<ElementType> element_type(std::int64_t onnx_type) {
  if (onnx_type == Proto::FLOAT16 || onnx_type == Proto::BFLOAT16 || onnx_type == Proto::DOUBLE) {
    return ElementType::kFloat;
  }
  if ((onnx_type < Proto::FLOAT || onnx_type > Proto::INT64) && onnx_type != Proto::BOOL) return {};
  return static_cast<ElementType>(onnx_type);
}

Constant read_constant(const Proto& tensor, Graph& graph) {
  const std::optional<ElementType> type = element_type(tensor.data_type());
  if (!type) {
    throw InputError(graph.file,
                     fmt::format("tensor '{}' has the unsupported type {}", tensor.name(),
                                 Proto::DataType_Name(tensor.data_type())));
  }
  const auto halves = [&] {
    return stored_bytes<std::uint16_t>(tensor, tensor.int32_data(), graph);
  };
  const auto bytes = [&] {
    switch (tensor.data_type()) {
      case Proto::FLOAT:
        return stored_bytes<float>(tensor, tensor.float_data(), graph);
      case Proto::INT64:
        return stored_bytes<std::int64_t>(tensor, tensor.int64_data(), graph);
      case Proto::DOUBLE:
        return as_floats<double>(stored_bytes<double>(tensor, tensor.double_data(), graph),
                                 std::identity());
      case Proto::FLOAT16:
        return as_floats<_Float16>(halves(), std::identity());
      case Proto::BFLOAT16:
        return as_floats<std::uint16_t>(
            halves(), [](std::uint32_t top) { return std::bit_cast<float>(top << 16); });
      default:
        return visit_type(*type, [&]<typename T>(T /*element*/) {
          return stored_bytes<T>(tensor, tensor.int32_data(), graph);
        });
    }
  };
  return {*type, {tensor.dims().begin(), tensor.dims().end()}, bytes()};
}

}  // namespace lutra
