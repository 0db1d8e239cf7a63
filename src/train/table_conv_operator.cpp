#include "train/table_conv_operator.h"

#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

namespace lutra {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// The operator's arguments are two lists, in these orders.
enum Input {
  kX,
  kWeight,
  kXScale,
  kScale,
  kBias,
  kCodes,
  kWeightZero,
  kOffset,
  kTable,
  kDrop,
  kBitMeans
};
enum Setting {
  kStride = 0,
  kDilation = 2,
  kPadBefore = 4,
  kPadAfter = 6,
  kGroups = 8,
  kSigned = 9,
  kXZero = 10,
  kSampling = 11,
  kSettings = 12
};

IntegerConv unpack(at::TensorList inputs, at::IntArrayRef settings) {
  TORCH_CHECK(inputs.size() > kTable && settings.size() == kSettings, "missing arguments");
  const auto pair = [&](int first) { return std::array{settings[first], settings[first + 1]}; };
  return {.geometry = {pair(kStride), pair(kDilation), pair(kPadBefore), pair(kPadAfter),
                       settings[kGroups]},
          .table = inputs[kTable],
          .is_signed = settings[kSigned] != 0,
          .x_scale = inputs[kXScale],
          .x_zero = settings[kXZero],
          .codes = inputs[kCodes],
          .weight_zero = inputs[kWeightZero],
          .offset = inputs[kOffset],
          .scale = inputs[kScale],
          .bias = inputs[kBias]};
}

/// The gradient for each partial product's share is a weight gradient on an activation bit plane,
/// summed over the weights that have the other bit set. All planes go through one convolution.
Tensor drop_gradient(const IntegerConv& conv, const Tensor& x, const Tensor& gradient,
                     const Tensor& bit_means, std::int64_t sampling) {
  const Operands operands = conv.operands();
  const int bits = operands.activation_bits;
  const std::int64_t images = (x.size(0) + sampling - 1) / sampling;
  const Tensor codes =
      conv.geometry.pad(conv.quantize(x.narrow(0, 0, images)), conv.x_zero).permute({0, 2, 3, 1});
  const Tensor planes = at::embedding(bit_table(bits), codes.to(at::kInt))
                            .sub_(bit_means)
                            .flatten(3)
                            .permute({0, 3, 1, 2});
  std::vector<std::int64_t> shape = conv.codes.sizes().vec();
  shape[1] *= bits;
  const Tensor by_plane =
      conv.geometry.without_padding()
          .conv_backward(gradient.narrow(0, 0, images), planes,
                         at::empty(shape, at::kFloat, at::MemoryFormat::ChannelsLast), false)
          .second.mul_(by_output(conv.scale))
          .permute({0, 2, 3, 1});
  const Tensor weight_bits = at::embedding(bit_table(operands.weight_bits),
                                           conv.codes.permute({0, 2, 3, 1}).flatten().to(at::kInt));
  const Tensor place = at::exp2(at::arange(operands.weight_bits).unsqueeze(1) + at::arange(bits));
  return weight_bits.t().mm(by_plane.reshape({-1, bits})) * place *
         (-static_cast<double>(x.size(0)) / images);
}

Tensor forward_cpu(at::TensorList inputs, at::IntArrayRef settings) {
  return unpack(inputs, settings).run(inputs[kX]);
}

Tensor dispatch(at::TensorList inputs, at::IntArrayRef settings) {
  static const auto kOperator = c10::Dispatcher::singleton()
                                    .findSchemaOrThrow("lutra::table_conv2d", "")
                                    .typed<decltype(forward_cpu)>();
  return kOperator.call(inputs, settings);
}

struct TableConvFunction : torch::autograd::Function<TableConvFunction> {
  static Tensor forward(AutogradContext* context, at::TensorList inputs, at::IntArrayRef settings) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    variable_list saved = inputs.vec();
    saved.push_back(dispatch(inputs, settings));
    context->save_for_backward(saved);
    context->saved_data["settings"] = settings;
    return saved.back();
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    variable_list inputs = context->get_saved_variables();
    const Tensor y = inputs.back();
    inputs.pop_back();
    const std::vector<std::int64_t> settings = context->saved_data["settings"].toIntVector();
    const IntegerConv conv = unpack(inputs, settings);
    const Tensor x = channels_last(inputs[kX]);
    const Tensor gradient = channels_last(gradients[0]);
    const bool for_x = context->needs_input_grad(kX) || context->needs_input_grad(kXScale);

    variable_list result(inputs.size() + 1);
    const Tensor sums =
        at::tensor(channel_sums(elements<float>(gradient), y.const_data_ptr<float>(),
                                elements<float>(conv.bias), torch_pool()))
            .view({2, -1});
    result[kBias] = sums[0];
    result[kScale] = at::where(conv.scale == 0, 0, sums[1] / conv.scale);
    const auto [to_values, to_weight] =
        conv.geometry.conv_backward(gradient, conv.centred_values(x),
                                    channels_last(inputs[kWeight] * by_output(conv.scale)), for_x);
    result[kWeight] = to_weight * by_output(conv.scale);
    if (for_x) {
      result[kX] = channels_last(to_values);
      result[kXScale] = at::tensor(quantize_backward(conv.quantizer(), elements<float>(x),
                                                     result[kX].data_ptr<float>(), torch_pool()));
    }
    if (inputs.size() > kBitMeans && context->needs_input_grad(kDrop)) {
      result[kDrop] = drop_gradient(conv, x, gradient, inputs[kBitMeans], settings[kSampling]);
    }
    return result;
  }
};

Tensor forward_autograd(at::TensorList inputs, at::IntArrayRef settings) {
  return TableConvFunction::apply(inputs, settings);
}

TORCH_LIBRARY(lutra, library) {
  library.def("table_conv2d(Tensor[] inputs, int[] settings) -> Tensor");
  library.impl("table_conv2d", c10::DispatchKey::CPU, forward_cpu);
  library.impl("table_conv2d", c10::DispatchKey::Autograd, forward_autograd);
}

}  // namespace

Tensor table_conv2d(const Tensor& x, const Tensor& weight, const IntegerConv& conv,
                    const StructureGradient& structure) {
  std::vector<Tensor> inputs = {x,          weight,           conv.x_scale, conv.scale, conv.bias,
                                conv.codes, conv.weight_zero, conv.offset,  conv.table};
  if (structure.drop.defined()) inputs.insert(inputs.end(), {structure.drop, structure.bit_means});
  const auto& [stride, dilation, before, after, groups] = conv.geometry;
  return dispatch(inputs,
                  {stride[0], stride[1], dilation[0], dilation[1], before[0], before[1], after[0],
                   after[1], groups, conv.is_signed, conv.x_zero, structure.sampling});
}

Tensor bit_table(int bits) {
  return at::bitwise_right_shift(at::arange(1 << bits).unsqueeze(1), at::arange(bits))
      .bitwise_and(1)
      .to(at::kFloat);
}

}  // namespace lutra
