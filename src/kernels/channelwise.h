#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/parallel.h"

// Single passes over channels-last float arrays, on either side of a table convolution.
namespace lutra {

/// value = clamp(round(x / scale[channel]) + zero, lowest, highest); ties round to even.
struct Quantizer {
  std::span<const float> scales;
  int zero = 0;
  int lowest = 0;
  int highest = 255;

  /// A value's bit pattern, which is two's complement if `lowest` is negative.
  std::uint8_t code(int value) const { return value & (highest - lowest); }
};

void quantize(const Quantizer& quantizer, std::span<const float> x, std::uint8_t* codes,
              const Parallel& parallel);

/// Writes each value less the zero point.
void quantize_centred(const Quantizer& quantizer, std::span<const float> x, float* values,
                      const Parallel& parallel);

/// Turns the gradient for the values into the gradient for x, in place: rounding passes it and
/// clamping stops it. Returns the gradient for the scales.
std::vector<float> quantize_backward(const Quantizer& quantizer, std::span<const float> x,
                                     float* gradient, const Parallel& parallel);

/// For each channel, the sum of a followed, for each channel, by the sum of a * (b - centre).
std::vector<float> channel_sums(std::span<const float> a, const float* b,
                                std::span<const float> centres, const Parallel& parallel);

/// What follows the products, for each output:
///     accumulator = sum of products - weight_zero * sum of activation values
///     y = (accumulator - offset) * scale + bias
/// Without scales, the accumulators are the result.
struct OutputStage {
  const std::int32_t* weight_zeros = nullptr;
  const std::int32_t* offsets = nullptr;
  const float* scales = nullptr;
  const float* biases = nullptr;
};

/// Applies the stage in place to [rows][outputs] sums, which become floats if it has scales.
/// `activation_sums` is [rows], or [rows][outputs] if `by_output`.
void finish_rows(const OutputStage& stage, int rows, int outputs,
                 const std::int32_t* activation_sums, bool by_output, std::int32_t* sums);

}  // namespace lutra
