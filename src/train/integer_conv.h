#pragma once

#include "circuit/product_table.h"
#include "kernels/channelwise.h"
#include "train/conv_geometry.h"

namespace lutra {

/// A convolution in integers on any multiplier:
///     value       = clamp(round(x / x_scale) + x_zero), and x_zero outside the image
///     accumulator = sum of table[code, value] - weight_zero * sum of value
///     y           = (accumulator - offset) * scale + bias
struct IntegerConv {
  ConvGeometry geometry;
  Tensor table;  ///< int32 [weight codes, activation codes]
  bool is_signed = false;
  Tensor x_scale;  ///< float [channels]
  std::int64_t x_zero = 0;
  Tensor codes;        ///< uint8 [outputs, channels / groups, y, x]
  Tensor weight_zero;  ///< int32 [outputs]
  Tensor offset;       ///< int32 [outputs]
  Tensor scale;        ///< float [outputs]
  Tensor bias;         ///< float [outputs]

  Operands operands() const;
  /// Refers to x_scale.
  Quantizer quantizer() const;

  /// The uint8 codes of x.
  Tensor quantize(const Tensor& x) const;
  /// The values of x less x_zero, as floats.
  Tensor centred_values(const Tensor& x) const;
  /// The int32 accumulators.
  Tensor accumulate(const Tensor& x) const;
  /// y. The plain look-up loop gives the same bits, slowly.
  Tensor run(const Tensor& x, bool plain_loop = false) const;
};

Tensor table_tensor(const ProductTable& table);

}  // namespace lutra
