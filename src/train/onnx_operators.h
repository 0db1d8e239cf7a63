#pragma once

#include <string>

#include "graph/graph.h"
#include "train/conv_geometry.h"

namespace lutra {

bool is_supported_operator(const std::string& op);

/// The first output of a node, in float. Inputs that the node leaves out are undefined tensors.
/// Throws if the node is malformed or uses an unsupported mode.
Tensor run_operator(const Node& node, const std::vector<Tensor>& inputs, std::int64_t opset);

/// The strides, dilations, padding and groups of a Conv or pooling node. One-dimensional nodes
/// count as having a height of 1.
ConvGeometry node_geometry(const Node& node, const Tensor& input, at::IntArrayRef kernel);

Tensor to_tensor(const Constant& constant);
Constant to_constant(const Tensor& tensor);

}  // namespace lutra
