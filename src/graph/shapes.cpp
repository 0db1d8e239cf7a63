#include "graph/shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <onnx/shape_inference/implementation.h>

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "graph/onnx_proto.h"
#include "graph/small_tensors.h"

namespace lutra {
namespace {

// Keeps every count of elements or multiplications within 64 bits.
constexpr double kMostElements = 1e12;
constexpr std::size_t kMaxAxes = 64;

/// Takes the nodes through ONNX's own shape inference one at a time, so that each sees the values
/// of the small tensors before it.
class ShapeInference {
 public:
  explicit ShapeInference(const Graph& graph) : graph_(graph) {}

  std::map<std::string, Shape> run() && {
    for (const Graph::Port& input : graph_.inputs) {
      const Shape shape = usual_shape(input);
      if (shape.empty() || std::ranges::count(shape, Graph::kAnySize) > 0) {
        throw InputError(graph_.file, fmt::format("input '{}' has free sizes, [{}]; give its shape",
                                                  input.name, fmt::join(shape, ", ")));
      }
      add(input.name, {input.type, shape});
    }
    for (const auto& [name, constant] : graph_.constants) add(name, small_tensor(constant));
    for (const Node& node : graph_.nodes) {
      try {
        infer(node);
      } catch (const InputError&) {
        throw;
      } catch (const std::exception& error) {
        throw InputError(graph_.file,
                         fmt::format("node '{}' ({}): {}", node.name, node.op, error.what()));
      }
    }
    std::map<std::string, Shape> shapes;
    for (const auto& [name, tensor] : tensors_) shapes[name] = tensor.shape;
    return shapes;
  }

 private:
  void add(const std::string& name, SmallTensor tensor) {
    if (tensor.shape.size() > kMaxAxes) {
      throw InputError(graph_.file,
                       fmt::format("'{}' has more axes than the limit of {}", name, kMaxAxes));
    }
    if (std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1.0, std::multiplies()) >
        kMostElements) {
      throw InputError(graph_.file, fmt::format("'{}' has more elements than the limit of {:g}",
                                                name, kMostElements));
    }
    // Such as the quotient of a division by zero.
    if (!std::ranges::all_of(tensor.values, [](long double v) { return std::abs(v) <= 0x1p63L; })) {
      tensor.values.clear();
    }
    tensors_[name] = std::move(tensor);
  }

  void infer(const Node& node) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, graph_.opset);
    // Some operators, such as GreaterOrEqual, gained their inference in a later opset.
    if (schema != nullptr && !schema->has_type_and_shape_inference_function()) {
      schema = onnx::OpSchemaRegistry::Schema(node.op);
    }
    if (schema == nullptr || !schema->has_type_and_shape_inference_function()) return;
    std::vector<const SmallTensor*> inputs;
    std::vector<onnx::TypeProto> types(node.inputs.size());
    std::vector<onnx::TensorProto> data(node.inputs.size());
    std::unordered_map<std::string, onnx::TypeProto*> types_by_name;
    std::unordered_map<std::string, const onnx::TensorProto*> data_by_name;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const std::string& name = node.inputs[i];
      if (!name.empty() && !tensors_.contains(name)) return;
      inputs.push_back(name.empty() ? nullptr : &tensors_.at(name));
      if (name.empty()) continue;
      const SmallTensor& input = *inputs.back();
      types[i].mutable_tensor_type()->mutable_shape();  // A scalar's is empty, not unknown.
      write_type({name, input.shape, input.type}, types[i]);
      types_by_name[name] = &types[i];
      if (!input.is_known()) continue;
      const std::string bytes =
          visit_type(input.type, [&]<typename T>(T) { return bytes_as<T>(input.values); });
      write_constant({input.type, input.shape, bytes}, data[i]);
      data_by_name[name] = &data[i];
    }
    onnx::NodeProto proto;
    write_node(node, proto);
    if (node.op == "If" || node.op == "Loop" || node.op == "Scan") return;  // Bodies are not kept.
    schema->Verify(proto);
    const onnx::ShapeInferenceOptions options;
    onnx::shape_inference::InferenceContextImpl context(proto, types_by_name, data_by_name, {},
                                                        options);
    schema->GetTypeAndShapeInferenceFunction()(context);

    std::vector<SmallTensor> outputs;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const std::optional<SmallTensor> output = described(context.getOutputType(i)->tensor_type());
      if (!output) break;
      outputs.push_back(*output);
    }
    if (!outputs.empty()) evaluate(node, inputs, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) add(node.outputs[i], std::move(outputs[i]));
  }

  static std::optional<SmallTensor> described(const onnx::TypeProto::Tensor& proto) {
    const std::optional<ElementType> type = element_type(proto.elem_type());
    if (!type || !proto.has_shape()) return {};
    SmallTensor tensor{*type};
    for (const auto& dim : proto.shape().dim()) {
      if (!dim.has_dim_value() || dim.dim_value() < 0) return {};
      tensor.shape.push_back(dim.dim_value());
    }
    return tensor;
  }

  const Graph& graph_;
  std::map<std::string, SmallTensor> tensors_;
};

}  // namespace

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

Shape usual_shape(const Graph::Port& input) {
  Shape shape = input.shape;
  const bool channels_last = shape.size() == 4 && (shape[3] == 1 || shape[3] == 3);
  const Shape usual = shape.size() == 4 ? Shape{1, channels_last ? 224 : 3, 224, 224} : Shape{1};
  for (std::size_t axis = 0; axis < std::min(shape.size(), usual.size()); ++axis) {
    if (shape[axis] == Graph::kAnySize) shape[axis] = usual[axis];
  }
  return shape;
}

std::map<std::string, Shape> infer_shapes(const Graph& graph) {
  return ShapeInference(graph).run();
}

}  // namespace lutra
