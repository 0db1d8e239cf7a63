#include <limits>
#include <numeric>

#include "data/dataset.h"
#include "train/operator_call.h"

namespace lutra::onnx_operators {
namespace {

Tensor clip(const Call& in) {
  const auto bound = [&](std::size_t input) {
    return in.node.has_input(input) ? std::optional(in[input].item()) : std::nullopt;
  };
  return bound(1) || bound(2) ? in[0].clamp(bound(1), bound(2)) : in[0];
}

Tensor combine(const Call& in, Tensor (*pair)(const Tensor&, const Tensor&)) {
  return std::accumulate(in.inputs.begin() + 1, in.inputs.end(), in[0], pair);
}

Tensor power(const Call& in) {
  const Tensor result = in[1].dim() == 0 ? in[0].pow(in[1].item()) : in[0].pow(in[1]);
  return result.to(in[0].scalar_type());
}

/// Before opset 13, it runs over all axes from the given one on.
Tensor softmax(const Call& in) {
  const Tensor x = in.opset >= 13 ? in[0] : in[0].flatten(in.axis(1));
  const int64_t axis = in.opset >= 13 ? in.axis(-1) : -1;
  return (in.node.op == "Softmax" ? x.softmax(axis) : x.log_softmax(axis)).reshape(in[0].sizes());
}

Tensor reduce(const Call& in) {
  const Tensor& x = in[0];
  const std::string_view kind = std::string_view(in.node.op).substr(6);
  Ints axes = in.axes();
  if (axes.empty()) {
    in.require_default("noop_with_empty_axes", 0);
    axes = all_indices(x.dim());
  }
  const bool keep = in.integer("keepdims", 1) != 0;
  if (kind == "Mean") return x.mean(axes, keep);
  if (kind == "Max") return x.amax(axes, keep);
  if (kind == "Min") return x.amin(axes, keep);
  if (kind == "L2") return at::linalg_vector_norm(x, 2, axes, keep);
  if (kind != "Prod") return (kind == "Sum" ? x : x.square()).sum(axes, keep, x.scalar_type());
  Tensor product = x;
  for (const int64_t axis : axes) product = product.prod(axis, true, x.scalar_type());
  return keep ? product : product.squeeze(axes);
}

Tensor cumulative_sum(const Call& in) {
  in.require_default("exclusive", 0);
  in.require_default("reverse", 0);
  return in[0].cumsum(in[1].item<int64_t>(), in[0].scalar_type());
}

/// A quantiser's scales or zero points as floats, shaped to broadcast over the first input.
Tensor spread(const Call& in, std::size_t input) {
  if (!in.node.has_input(input)) return at::zeros({});
  const Tensor values = in[input].to(at::kFloat);
  if (values.numel() == 1) return values.reshape({});
  const int64_t axis = in.axis(1);
  if (const int64_t block = in.integer("block_size", 0); block > 0) {
    return values.repeat_interleave(block, axis).narrow(axis, 0, in[0].size(axis));
  }
  Ints along(in[0].dim(), 1);
  along[axis] = -1;
  return values.reshape(along);
}

/// The codes stay floats, so that a gradient can pass straight through the rounding.
Tensor quantize(const Call& in) {
  const int64_t stated = in.integer("output_dtype", 0);
  const ElementType unstated = in.node.has_input(2) ? to_constant(in[2]).type : ElementType::kUint8;
  const auto [lowest, highest] =
      visit_type(stated != 0 ? ElementType(stated) : unstated, []<typename T>(T /*element*/) {
        return std::pair<double, double>(std::numeric_limits<T>::lowest(),
                                         std::numeric_limits<T>::max());
      });
  const Tensor steps = in[0] / spread(in, 1);
  const Tensor rounded = steps.detach().round() + (steps - steps.detach());
  return (rounded + spread(in, 2)).clamp(lowest, highest);
}

Tensor dequantize(const Call& in) {
  return (in[0].to(at::kFloat) - spread(in, 2)) * spread(in, 1);
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", [](const Call& in) { return in[0].abs(); }},
      {"Add", [](const Call& in) { return in[0] + in[1]; }},
      {"And", [](const Call& in) { return in[0].logical_and(in[1]); }},
      {"Cast",
       [](const Call& in) { return in[0].to(scalar_type(ElementType(in.integer("to", 0)))); }},
      {"CastLike", [](const Call& in) { return in[0].to(in[1].scalar_type()); }},
      {"Ceil", [](const Call& in) { return in[0].ceil(); }},
      {"Clip", clip},
      {"Cos", [](const Call& in) { return in[0].cos(); }},
      {"CumSum", cumulative_sum},
      {"DequantizeLinear", dequantize},
      {"Div",
       [](const Call& in) {
         return in[0].is_floating_point() ? in[0] / in[1] : in[0].div(in[1], "trunc");
       }},
      {"Elu", [](const Call& in) { return at::elu(in[0], in.real("alpha", 1)); }},
      {"Equal", [](const Call& in) { return in[0] == in[1]; }},
      {"Erf", [](const Call& in) { return in[0].erf(); }},
      {"Exp", [](const Call& in) { return in[0].exp(); }},
      {"Floor", [](const Call& in) { return in[0].floor(); }},
      {"Gelu", [](const Call& in) { return at::gelu(in[0], in.text("approximate", "none")); }},
      {"Greater", [](const Call& in) { return in[0] > in[1]; }},
      {"GreaterOrEqual", [](const Call& in) { return in[0] >= in[1]; }},
      {"HardSigmoid",
       [](const Call& in) {
         return (in[0] * in.real("alpha", 0.2F)).add_(in.real("beta", 0.5F)).clamp_(0, 1);
       }},
      {"HardSwish", [](const Call& in) { return at::hardswish(in[0]); }},
      {"IsNaN", [](const Call& in) { return in[0].isnan(); }},
      {"LeakyRelu", [](const Call& in) { return at::leaky_relu(in[0], in.real("alpha", 0.01F)); }},
      {"Less", [](const Call& in) { return in[0] < in[1]; }},
      {"LessOrEqual", [](const Call& in) { return in[0] <= in[1]; }},
      {"Log", [](const Call& in) { return in[0].log(); }},
      {"LogSoftmax", softmax},
      {"Max", [](const Call& in) { return combine(in, at::maximum); }},
      {"Min", [](const Call& in) { return combine(in, at::minimum); }},
      {"Mish", [](const Call& in) { return at::mish(in[0]); }},
      {"Mod",
       [](const Call& in) {
         return in.integer("fmod", 0) ? in[0].fmod(in[1]) : in[0].remainder(in[1]);
       }},
      {"Mul", [](const Call& in) { return in[0] * in[1]; }},
      {"Neg", [](const Call& in) { return -in[0]; }},
      {"Not", [](const Call& in) { return in[0].logical_not(); }},
      {"Or", [](const Call& in) { return in[0].logical_or(in[1]); }},
      {"PRelu", [](const Call& in) { return at::where(in[0] < 0, in[0] * in[1], in[0]); }},
      {"Pow", power},
      {"QuantizeLinear", quantize},
      {"Reciprocal", [](const Call& in) { return in[0].reciprocal(); }},
      {"ReduceL2", reduce},
      {"ReduceMax", reduce},
      {"ReduceMean", reduce},
      {"ReduceMin", reduce},
      {"ReduceProd", reduce},
      {"ReduceSum", reduce},
      {"ReduceSumSquare", reduce},
      {"Relu", [](const Call& in) { return in[0].relu(); }},
      {"Round", [](const Call& in) { return in[0].round(); }},
      {"Sigmoid", [](const Call& in) { return in[0].sigmoid(); }},
      {"Sign", [](const Call& in) { return in[0].sign(); }},
      {"Sin", [](const Call& in) { return in[0].sin(); }},
      {"Softmax", softmax},
      {"Softplus", [](const Call& in) { return at::softplus(in[0]); }},
      {"Sqrt", [](const Call& in) { return in[0].sqrt(); }},
      {"Sub", [](const Call& in) { return in[0] - in[1]; }},
      {"Sum",
       [](const Call& in) {
         return combine(in, [](const Tensor& a, const Tensor& b) { return a + b; });
       }},
      {"Swish", [](const Call& in) { return in[0] * (in[0] * in.real("alpha", 1)).sigmoid(); }},
      {"Tanh", [](const Call& in) { return in[0].tanh(); }},
      {"Where", [](const Call& in) { return at::where(in[0], in[1], in[2]); }},
  };
}

}  // namespace lutra::onnx_operators
