#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "graph/graph.h"

namespace lutra {
namespace {

constexpr std::size_t kMaxModelBytes = 2047 * kMebibyte;  // The limit of Protocol Buffers.
constexpr int kOldestOpset = 11;

template <typename T, typename Values>
std::string bytes_as(const Values& values) {
  const std::vector<T> converted(values.begin(), values.end());
  return {reinterpret_cast<const char*>(converted.data()), converted.size() * sizeof(T)};
}

class OnnxReader {
 public:
  explicit OnnxReader(const std::filesystem::path& file) { graph_.file = file; }

  Graph read() && {
    onnx::ModelProto model;
    if (!model.ParseFromString(read_file(graph_.file, kMaxModelBytes)) || !model.has_graph()) {
      fail("cut off, or not an ONNX model");
    }
    const auto opset = std::ranges::find_if(
        model.opset_import(), [](const auto& set) { return is_standard(set.domain()); });
    if (opset == model.opset_import().end()) fail("cut off, or names no ONNX opset");
    graph_.opset = opset->version();
    if (graph_.opset < kOldestOpset) {
      fail(fmt::format("opset {} is too old; export with {} or later", graph_.opset, kOldestOpset));
    }
    for (const auto& tensor : model.graph().initializer()) {
      graph_.constants[tensor.name()] = constant(tensor);
    }
    graph_.input = only_port(model.graph().input(), "input");
    graph_.output = only_port(model.graph().output(), "output");
    for (const auto& node : model.graph().node()) add_node(node);
    if (!computed_.contains(graph_.output.name)) fail("no node computes its output");
    graph_.prune();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(graph_.file, cause); }

  static bool is_standard(const std::string& domain) {
    return domain.empty() || domain == "ai.onnx";
  }

  Constant constant(const onnx::TensorProto& tensor) const {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      fail(fmt::format("tensor '{}' is in an external file; export the model as one file",
                       tensor.name()));
    }
    Constant result{static_cast<ElementType>(tensor.data_type()),
                    {tensor.dims().begin(), tensor.dims().end()}};
    double size = 0;
    const auto take = [&]<typename T>(T /*type*/, const auto& values) {
      result.bytes = tensor.has_raw_data() ? tensor.raw_data() : bytes_as<T>(values);
      size = sizeof(T);
    };
    switch (result.type) {
      case ElementType::kFloat:
        take(float{}, tensor.float_data());
        break;
      case ElementType::kDouble:
        take(double{}, tensor.double_data());
        break;
      case ElementType::kInt64:
        take(std::int64_t{}, tensor.int64_data());
        break;
      case ElementType::kInt32:
        take(std::int32_t{}, tensor.int32_data());
        break;
      case ElementType::kUint8:
      case ElementType::kInt8:
      case ElementType::kBool:
        take(std::uint8_t{}, tensor.int32_data());
        break;
      default:
        fail(fmt::format("tensor '{}' has the unsupported type {}", tensor.name(),
                         onnx::TensorProto::DataType_Name(tensor.data_type())));
    }
    for (const std::int64_t extent : result.shape) size *= extent < 0 ? NAN : extent;
    if (size != result.bytes.size()) {
      fail(fmt::format("the data of tensor '{}' does not fill its shape", tensor.name()));
    }
    return result;
  }

  template <typename Ports>
  Graph::Port only_port(const Ports& ports, const char* kind) const {
    std::vector<Graph::Port> found;
    for (const onnx::ValueInfoProto& port : ports) {
      if (graph_.constants.contains(port.name())) continue;
      if (port.type().tensor_type().elem_type() != onnx::TensorProto::FLOAT) {
        fail(fmt::format("{} '{}' is not a float32 tensor", kind, port.name()));
      }
      found.push_back({port.name()});
      for (const auto& dim : port.type().tensor_type().shape().dim()) {
        found.back().shape.push_back(dim.dim_value() > 0 ? dim.dim_value() : Graph::kAnySize);
      }
    }
    if (found.size() != 1) fail(fmt::format("has {} {}s; one is supported", found.size(), kind));
    return found[0];
  }

  void add_node(const onnx::NodeProto& proto) {
    Node node{
        is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
        proto.name().empty() ? proto.op_type() : proto.name(),
        {proto.input().begin(), proto.input().end()},
        {proto.output().begin(), proto.output().end()}};
    while (!names_.insert(node.name).second) node.name += fmt::format("_{}", names_.size());
    for (const std::string& input : node.inputs) {
      if (!input.empty() && !is_defined(input)) {
        fail(
            fmt::format("node '{}' reads '{}', which nothing before it defines", node.name, input));
      }
    }
    if (node.outputs.empty() || is_defined(node.outputs[0])) {
      fail(fmt::format("node '{}' has no output of its own", node.name));
    }
    for (const auto& attribute : proto.attribute()) add_attribute(attribute, node);
    if (node.op == "Constant") {
      graph_.constants[node.outputs[0]] = constant_value(node);
    } else if (node.op == "Identity" && node.has_input(0) &&
               graph_.constants.contains(node.inputs[0])) {
      graph_.constants[node.outputs[0]] = graph_.constants.at(node.inputs[0]);
    } else {
      computed_.insert(node.outputs.begin(), node.outputs.end());
      graph_.nodes.push_back(std::move(node));
    }
  }

  bool is_defined(const std::string& name) const {
    return name == graph_.input.name || computed_.contains(name) || graph_.constants.contains(name);
  }

  /// Subgraphs are left out: only operators that Lutra refuses by name have them.
  void add_attribute(const onnx::AttributeProto& proto, Node& node) const {
    const auto set = [&](Attribute value) { node.attributes[proto.name()] = std::move(value); };
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        set(proto.i());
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
};

void write_constant(const Constant& constant, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(constant.type));
  proto.mutable_dims()->Assign(constant.shape.begin(), constant.shape.end());
  proto.set_raw_data(constant.bytes);
}

struct AttributeWriter {
  onnx::AttributeProto* proto;

  auto operator()(std::int64_t value) const {
    proto->set_i(value);
    return onnx::AttributeProto::INT;
  }
  auto operator()(float value) const {
    proto->set_f(value);
    return onnx::AttributeProto::FLOAT;
  }
  auto operator()(const std::string& value) const {
    proto->set_s(value);
    return onnx::AttributeProto::STRING;
  }
  auto operator()(const std::vector<std::int64_t>& values) const {
    proto->mutable_ints()->Assign(values.begin(), values.end());
    return onnx::AttributeProto::INTS;
  }
  auto operator()(const std::vector<float>& values) const {
    proto->mutable_floats()->Assign(values.begin(), values.end());
    return onnx::AttributeProto::FLOATS;
  }
  auto operator()(const Constant& value) const {
    write_constant(value, *proto->mutable_t());
    return onnx::AttributeProto::TENSOR;
  }
};

void write_port(const Graph::Port& port, onnx::ValueInfoProto& proto) {
  proto.set_name(port.name);
  auto* type = proto.mutable_type()->mutable_tensor_type();
  type->set_elem_type(onnx::TensorProto::FLOAT);
  for (const std::int64_t extent : port.shape) {
    auto* dim = type->mutable_shape()->add_dim();
    if (extent != Graph::kAnySize) dim->set_dim_value(extent);
  }
}

}  // namespace

Graph read_onnx(const std::filesystem::path& file) {
  return OnnxReader(file).read();
}

std::string onnx_bytes(const Graph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(graph.opset <= 18 ? 8 : 10);
  model.set_producer_name("lutra");
  model.add_opset_import()->set_version(graph.opset);
  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("model");
  write_port(graph.input, *proto.add_input());
  write_port(graph.output, *proto.add_output());
  for (const auto& [name, constant] : graph.constants) {
    onnx::TensorProto& tensor = *proto.add_initializer();
    tensor.set_name(name);
    write_constant(constant, tensor);
  }
  for (const Node& node : graph.nodes) {
    onnx::NodeProto& out = *proto.add_node();
    out.set_op_type(node.op);
    out.set_name(node.name);
    out.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
    out.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
    for (const auto& [key, value] : node.attributes) {
      onnx::AttributeProto* attribute = out.add_attribute();
      attribute->set_name(key);
      attribute->set_type(std::visit(AttributeWriter{attribute}, value));
    }
  }
  return model.SerializeAsString();
}

}  // namespace lutra
