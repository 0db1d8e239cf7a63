#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

#include "graph/graph.h"

// Between ONNX's messages and a Graph's parts. For this folder only.
namespace lutra {

inline bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Replaces calls of the model's own functions, and Attention, by their bodies. Throws InputError.
void inline_functions(onnx::ModelProto& model);

/// What elements of an ONNX type are read as, if they are supported.
std::optional<ElementType> element_type(std::int64_t onnx_type);

/// External data must lie in the folder of the graph's file, and is noted in its `data_files`.
/// Throws InputError.
Constant read_constant(const onnx::TensorProto& tensor, Graph& graph);

void write_constant(const Constant& constant, onnx::TensorProto& proto);
void write_type(const Graph::Port& port, onnx::TypeProto& proto);
void write_node(const Node& node, onnx::NodeProto& proto);

template <typename T, typename Values>
std::string bytes_as(const Values& values) {
  const std::vector<T> converted(values.begin(), values.end());
  return {reinterpret_cast<const char*>(converted.data()), converted.size() * sizeof(T)};
}

}  // namespace lutra
