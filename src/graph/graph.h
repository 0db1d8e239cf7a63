#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace lutra {

/// Element types, numbered as in ONNX.
enum class ElementType {
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kDouble = 11,
};

struct Constant {
  ElementType type = ElementType::kFloat;
  std::vector<std::int64_t> shape;
  std::string bytes;  ///< Little-endian, row-major.
};

using Attribute = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>,
                               std::vector<float>, Constant>;

struct Node {
  std::string op;
  std::string name;
  std::vector<std::string> inputs;  ///< An empty name is an optional input left out.
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;

  /// Throws std::bad_variant_access if the attribute has another type.
  template <typename T>
  T attribute(const std::string& key, const T& fallback) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? fallback : std::get<T>(found->second);
  }
  bool has_input(std::size_t index) const {
    return index < inputs.size() && !inputs[index].empty();
  }
};

/// A model with one float input and one float output. Nodes are in execution order.
struct Graph {
  static constexpr std::int64_t kAnySize = -1;

  struct Port {
    std::string name;
    std::vector<std::int64_t> shape;
  };

  std::filesystem::path file;
  std::int64_t opset = 17;
  Port input;
  Port output;
  std::vector<Node> nodes;
  std::map<std::string, Constant> constants;

  /// Drops the nodes and constants that the output does not depend on.
  void prune();
};

/// Constant nodes become constants, and every node gets a distinct name. Throws InputError.
Graph read_onnx(const std::filesystem::path& file);

std::string onnx_bytes(const Graph& graph);

}  // namespace lutra
