#include "train/integer_conv.h"

#include <bit>

#include "kernels/output_stage.h"
#include "train/device.h"
#include "train/tensor_passes.h"

namespace lutra {
namespace {

/// The kernels trust their arrays, and the operator is open to any caller.
void check(const IntegerConv& conv, const ConvShape& shape, const Tensor& x) {
  TORCH_CHECK(x.scalar_type() == at::kFloat, "the input must be float32, not ", x.scalar_type());
  TORCH_CHECK(conv.codes.device() == x.device(), "the input is on ", x.device(),
              ", and the layer on ", conv.codes.device());
  const auto is_dense = [](const Tensor& tensor, std::int64_t size) {
    return tensor.is_contiguous() && tensor.numel() == size;
  };
  TORCH_CHECK(is_dense(conv.x_scale, shape.channels), "x_scale needs one value a channel");
  for (const Tensor& tensor : {conv.weight_zero, conv.offset, conv.scale, conv.bias}) {
    TORCH_CHECK(is_dense(tensor, shape.outputs), "output parameters need one value an output");
  }
  TORCH_CHECK(conv.table.size(0) == 256 || conv.codes.amax().item<int>() < conv.table.size(0),
              "a weight code is not in the table");
  const Quantizer quantizer = conv.quantizer();
  TORCH_CHECK(conv.x_zero >= quantizer.lowest && conv.x_zero <= quantizer.highest,
              "x_zero is not an activation value");
}

Tensor convolve(const IntegerConv& conv, const Tensor& x, bool rescale, bool plain_loop) {
  const ConvShape shape = conv.geometry.shape(x, conv.codes);
  check(conv, shape, x);
  const Tensor products = conv.table.to(at::kCPU, at::kInt).contiguous();
  const auto packed = packed_table(conv.operands(), elements<std::int32_t>(products));
  const PackedTable& table = *packed;
  const Tensor activations = conv.quantize(x);
  const Tensor weights = channels_last(conv.codes);
  Tensor result = at::empty({shape.batch, shape.outputs, shape.y.outputs(), shape.x.outputs()},
                            x.options().dtype(rescale && x.is_cpu() ? at::kFloat : at::kInt),
                            at::MemoryFormat::ChannelsLast);
  const ConvArrays arrays{
      activations.const_data_ptr<std::uint8_t>(), weights.const_data_ptr<std::uint8_t>(),
      conv.quantizer().code(conv.x_zero), static_cast<std::int32_t*>(result.data_ptr())};
  if (plain_loop && x.is_cpu()) {
    plain_table_conv(table, shape, arrays, torch_pool());
  } else {
    table_conv_on(x.device(), table, shape, arrays);
  }
  if (!x.is_cpu()) return tensor_passes::output_stage(conv, x, result, rescale);
  apply_output_stage(
      {conv.weight_zero.const_data_ptr<std::int32_t>(), conv.offset.const_data_ptr<std::int32_t>(),
       rescale ? conv.scale.const_data_ptr<float>() : nullptr, conv.bias.const_data_ptr<float>()},
      table.operands(), shape, arrays, torch_pool());
  return result;
}

}  // namespace

Operands IntegerConv::operands() const {
  const auto bits = [&](int axis) {
    TORCH_CHECK(table.dim() == 2 && std::has_single_bit<std::uint64_t>(table.size(axis)),
                "a table has a power of two of rows and of columns");
    return std::countr_zero<std::uint64_t>(table.size(axis));
  };
  return {bits(0), bits(1), is_signed};
}

Quantizer IntegerConv::quantizer() const {
  const int codes = table.size(1);
  const int lowest = is_signed ? -codes / 2 : 0;
  return {elements<float>(x_scale), static_cast<int>(x_zero), lowest, lowest + codes - 1};
}

Tensor IntegerConv::quantize(const Tensor& x) const {
  if (!x.is_cpu()) return tensor_passes::quantize(*this, x);
  const Tensor dense = channels_last(x);
  Tensor result = at::empty(x.sizes(), at::kByte, at::MemoryFormat::ChannelsLast);
  lutra::quantize(quantizer(), elements<float>(dense), result.data_ptr<std::uint8_t>(),
                  torch_pool());
  return result;
}

Tensor IntegerConv::centred_values(const Tensor& x) const {
  if (!x.is_cpu()) return tensor_passes::centred_values(*this, x);
  const Tensor dense = channels_last(x);
  Tensor result = at::empty(x.sizes(), at::kFloat, at::MemoryFormat::ChannelsLast);
  quantize_centred(quantizer(), elements<float>(dense), result.data_ptr<float>(), torch_pool());
  return result;
}

Tensor IntegerConv::accumulate(const Tensor& x) const {
  return convolve(*this, x, false, false);
}

Tensor IntegerConv::run(const Tensor& x, bool plain_loop) const {
  return convolve(*this, x, true, plain_loop);
}

Tensor table_tensor(const ProductTable& table) {
  return at::tensor(table.products).view({table.operands.weight_codes(), -1});
}

}  // namespace lutra
