#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "graph/onnx_proto.h"

namespace lutra {
namespace {

constexpr std::size_t kMaxModelBytes = 2047 * kMebibyte;  // The limit of Protocol Buffers.
constexpr int kOldestOpset = 11;
constexpr std::size_t kMaxGrowth = 64;

/// PyTorch's newer exporter numbers its nodes, and lists the modules that each is in as
/// "['', 'blocks.0', 'blocks.0.fc', 'linear_3']". The innermost says more than the number.
/// A layer that took in a batch normalisation has that one's modules, but its own weights' name.
std::string node_name(const onnx::NodeProto& proto) {
  for (const auto& entry : proto.metadata_props()) {
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    const bool multiplies = proto.op_type() == "Conv" || proto.op_type() == "Gemm";
    if (multiplies && proto.input_size() > 1 && proto.input(1).ends_with(".weight")) {
      return proto.input(1).substr(0, proto.input(1).rfind('.')) + "/" + proto.op_type();
    }
    const std::string& scopes = entry.value();
    const std::size_t end = scopes.rfind("', '");
    if (end == std::string::npos || end == 0) continue;
    const std::size_t start = scopes.rfind('\'', end - 1) + 1;
    if (start < end) return scopes.substr(start, end - start) + "/" + proto.op_type();
  }
  return proto.name().empty() ? proto.op_type() : proto.name();
}

/// PyTorch writes squeeze(axis) as "if that size is 1, Squeeze, else Identity" when it does not
/// know the size. Returns the first branch of such a node.
const onnx::GraphProto* squeeze_branch(const onnx::NodeProto& proto) {
  const auto branch = [&](const char* name, const char* op) -> const onnx::GraphProto* {
    const auto found = std::ranges::find(proto.attribute(), name, &onnx::AttributeProto::name);
    if (found == proto.attribute().end() || found->g().node().empty()) return nullptr;
    const auto& nodes = found->g().node();
    const auto is_constant = [](const auto& node) { return node.op_type() == "Constant"; };
    const bool alone = std::all_of(nodes.begin(), nodes.end() - 1, is_constant);
    return alone && nodes.rbegin()->op_type() == op ? &found->g() : nullptr;
  };
  const bool matches = proto.op_type() == "If" && branch("else_branch", "Identity") != nullptr;
  return matches ? branch("then_branch", "Squeeze") : nullptr;
}

class OnnxReader {
 public:
  explicit OnnxReader(const std::filesystem::path& file) { graph_.file = file; }

  Graph read() && {
    onnx::ModelProto model;
    if (!model.ParseFromString(read_file(graph_.file, kMaxModelBytes)) || !model.has_graph()) {
      fail("cut off, or not an ONNX model");
    }
    model_bytes_ = model.ByteSizeLong();
    const auto opset = std::ranges::find_if(
        model.opset_import(), [](const auto& set) { return is_standard(set.domain()); });
    if (opset == model.opset_import().end()) fail("cut off, or names no ONNX opset");
    graph_.opset = opset->version();
    if (graph_.opset < kOldestOpset) {
      fail(fmt::format("opset {} is too old; export with {} or later", graph_.opset, kOldestOpset));
    }
    naming_file(graph_.file, [&] { inline_functions(model); });
    for (auto& tensor : *model.mutable_graph()->mutable_initializer()) {
      graph_.constants[tensor.name()] = constant(tensor);
      onnx::TensorProto().Swap(&tensor);  // So that a large model is not in memory twice.
    }
    for (const auto& input : model.graph().input()) {
      if (graph_.constants.contains(input.name())) continue;
      graph_.inputs.push_back(port(input));
      computed_.insert(input.name());
    }
    const auto& outputs = model.graph().output();
    if (outputs.empty()) fail("has no output");
    const auto logits = std::ranges::find(outputs, "logits", &onnx::ValueInfoProto::name);
    graph_.output = port(logits == outputs.end() ? outputs[0] : *logits);
    for (const auto& node : model.graph().node()) add_node(node);
    graph_.prune();
    if (graph_.nodes.empty()) fail("no node computes its output");
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(graph_.file, cause); }

  Constant constant(const onnx::TensorProto& tensor) {
    return counted(read_constant(tensor, graph_));
  }

  /// Any number of constants can be copies of one, or name the same external data.
  Constant counted(Constant constant) {
    constant_bytes_ += constant.bytes.size();
    if (constant_bytes_ < 256 * kMebibyte) return constant;
    std::size_t stored = model_bytes_;
    for (const std::filesystem::path& file : graph_.data_files) stored += file_size(file);
    if (constant_bytes_ > kMaxGrowth * stored) {
      fail(fmt::format("its constants are over the limit of {} times its size", kMaxGrowth));
    }
    return constant;
  }

  Graph::Port port(const onnx::ValueInfoProto& proto) const {
    const std::optional<ElementType> type = element_type(proto.type().tensor_type().elem_type());
    if (!type) fail(fmt::format("'{}' is not a tensor of numbers", proto.name()));
    Graph::Port port{proto.name(), {}, *type};
    for (const auto& dim : proto.type().tensor_type().shape().dim()) {
      port.shape.push_back(dim.dim_value() > 0 ? dim.dim_value() : Graph::kAnySize);
    }
    return port;
  }

  void add_node(const onnx::NodeProto& proto) {
    const onnx::GraphProto* branch = squeeze_branch(proto);
    if (branch == nullptr) {
      add_plain_node(proto);
      return;
    }
    for (onnx::NodeProto node : branch->node()) {
      if (node.op_type() == "Squeeze") *node.mutable_output() = proto.output();
      add_plain_node(node);
    }
  }

  void add_plain_node(const onnx::NodeProto& proto) {
    // ONNX Runtime has quantisers of its own for 16 bits, which mean the same as the standard's.
    const bool standard = is_standard(proto.domain()) || proto.op_type() == "QuantizeLinear" ||
                          proto.op_type() == "DequantizeLinear";
    Node node{standard ? proto.op_type() : proto.domain() + "." + proto.op_type(),
              node_name(proto),
              {proto.input().begin(), proto.input().end()},
              {proto.output().begin(), proto.output().end()}};
    while (!names_.insert(node.name).second) node.name += fmt::format("_{}", names_.size());
    for (const std::string& input : node.inputs) {
      if (!input.empty() && !is_defined(input)) {
        fail(
            fmt::format("node '{}' reads '{}', which nothing before it defines", node.name, input));
      }
    }
    if (node.outputs.empty() || std::ranges::any_of(node.outputs, [&](const std::string& name) {
          return !name.empty() && is_defined(name);
        })) {
      fail(fmt::format("node '{}' has no output of its own", node.name));
    }
    for (const auto& attribute : proto.attribute()) add_attribute(attribute, node);
    if (node.op == "Constant") {
      graph_.constants[node.outputs[0]] = constant_value(node);
    } else if (node.op == "Identity" && node.has_input(0) &&
               graph_.constants.contains(node.inputs[0])) {
      graph_.constants[node.outputs[0]] = counted(graph_.constants.at(node.inputs[0]));
    } else if (node.op == "Erfc") {  // Not in the standard, but tf2onnx writes it for GELU.
      const std::string erf = node.name + "/lutra/erf";
      const std::string one = node.name + "/lutra/one";
      graph_.constants[one] = {ElementType::kFloat, {}, bytes_as<float>(std::vector{1})};
      computed_.insert(node.outputs[0]);
      graph_.nodes.push_back({"Erf", erf, node.inputs, {erf}});
      graph_.nodes.push_back({"Sub", node.name, {one, erf}, node.outputs});
    } else {
      computed_.insert(node.outputs.begin(), node.outputs.end());
      graph_.nodes.push_back(std::move(node));
    }
  }

  bool is_defined(const std::string& name) const {
    return computed_.contains(name) || graph_.constants.contains(name);
  }

  /// Subgraphs are left out: only operators that Lutra refuses by name have them.
  void add_attribute(const onnx::AttributeProto& proto, Node& node) {
    const auto set = [&](Attribute value) { node.attributes[proto.name()] = std::move(value); };
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        // A Cast to any float is one to float32.
        set(proto.name() == "to" && element_type(proto.i()) == ElementType::kFloat ? 1 : proto.i());
        break;
      case onnx::AttributeProto::FLOAT:
        set(proto.f());
        break;
      case onnx::AttributeProto::STRING:
        set(proto.s());
        break;
      case onnx::AttributeProto::TENSOR:
        set(constant(proto.t()));
        break;
      case onnx::AttributeProto::INTS:
        set(std::vector(proto.ints().begin(), proto.ints().end()));
        break;
      case onnx::AttributeProto::FLOATS:
        set(std::vector(proto.floats().begin(), proto.floats().end()));
        break;
      default:
        break;
    }
  }

  Constant constant_value(const Node& node) const {
    if (node.attributes.size() != 1) fail(fmt::format("node '{}' has no usable value", node.name));
    return std::visit(
        [&]<typename T>(const T& value) -> Constant {
          if constexpr (std::is_same_v<T, Constant>) {
            return value;
          } else if constexpr (std::is_same_v<T, std::string>) {
            fail(fmt::format("node '{}' holds text", node.name));
          } else if constexpr (std::is_arithmetic_v<T>) {
            return {kTypeOf<T>, {}, bytes_as<T>(std::vector{value})};
          } else {
            using Element = T::value_type;
            return {kTypeOf<Element>, {std::ssize(value)}, bytes_as<Element>(value)};
          }
        },
        node.attributes.begin()->second);
  }

  template <typename T>
  static constexpr ElementType kTypeOf =
      std::is_same_v<T, float> ? ElementType::kFloat : ElementType::kInt64;

  Graph graph_;
  std::set<std::string> computed_;
  std::set<std::string> names_;
  std::size_t model_bytes_ = 0;
  std::size_t constant_bytes_ = 0;
};

}  // namespace

Graph read_onnx(const std::filesystem::path& file) {
  return OnnxReader(file).read();
}

}  // namespace lutra
