#include "gemv/float_kernels.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemv/float_kernels.cpp"
#include <hwy/foreach_target.h>  // Must precede the next.

#include "gemv/vectors-inl.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {
namespace {

constexpr int kTileColumns = 6;

struct PanelJob {
  const FloatPanel& panel;
  const float* inputs;
  std::size_t input_stride;
  float* results;
  std::size_t result_stride;
};

template <typename T>
HWY_INLINE Floats load_floats(const T* values) {
  const auto loaded = hn::LoadU(hn::Rebind<T, decltype(kF32)>(), values);
  if constexpr (hwy::IsSame<T, float>()) {
    return loaded;
  } else if constexpr (hwy::IsSame<T, int8_t>()) {
    return hn::ConvertTo(kF32, hn::PromoteTo(kI32, loaded));
  } else {
    return hn::PromoteTo(kF32, loaded);
  }
}

template <typename T, int Vectors, int Columns>
HWY_NOINLINE void multiply_tile(const PanelJob& job, int row) {
  Floats sums[Columns][Vectors];
  LUTRA_UNROLLED for (auto& column : sums) {
    LUTRA_UNROLLED for (Floats& sum : column) sum = hn::Zero(kF32);
  }
  const T* values = static_cast<const T*>(job.panel.data) + row;
  for (int k = 0; k < job.panel.depth; ++k, values += job.panel.rows) {
    prefetch<Vectors * kLanes * sizeof(T)>(reinterpret_cast<const uint8_t*>(values) +
                                           kPrefetchBytes);
    Floats weights[Vectors];
    LUTRA_UNROLLED for (int v = 0; v < Vectors; ++v) weights[v] = load_floats(values + v * kLanes);
    LUTRA_UNROLLED for (int c = 0; c < Columns; ++c) {
      const Floats input = hn::Set(kF32, job.inputs[c * job.input_stride + k]);
      LUTRA_UNROLLED for (int v = 0; v < Vectors; ++v) {
        sums[c][v] = hn::MulAdd(weights[v], input, sums[c][v]);
      }
    }
  }
  LUTRA_UNROLLED for (int c = 0; c < Columns; ++c) {
    LUTRA_UNROLLED for (int v = 0; v < Vectors; ++v) {
      hn::StoreU(sums[c][v], kF32, job.results + c * job.result_stride + row + v * kLanes);
    }
  }
}

template <typename T, int Columns = kTileColumns>
void multiply_columns(const PanelJob& job, int columns) {
  if constexpr (Columns > 1) {
    if (columns < Columns) return multiply_columns<T, Columns - 1>(job, columns);
  }
  // As many vectors of rows as leave registers for the weights and one input.
  constexpr int kVectors = std::min<int>(
      kStripRows / kLanes, std::bit_floor((kRegisters - 1U) / (Columns == 1 ? 1 : Columns + 1)));
  int row = 0;
  for (; row + kVectors * kLanes <= job.panel.rows; row += kVectors * kLanes) {
    multiply_tile<T, kVectors, Columns>(job, row);
  }
  for (; row < job.panel.rows; row += kLanes) multiply_tile<T, 1, Columns>(job, row);
}

void multiply_panel(const FloatPanel& panel, const float* inputs, std::size_t input_stride,
                    int columns, float* results, std::size_t result_stride) {
  for (int tiles = divide_up(columns, kTileColumns); tiles > 0; --tiles) {
    const int count = columns / tiles;
    const PanelJob job{panel, inputs, input_stride, results, result_stride};
    if (panel.type == FloatType::kF32) multiply_columns<float>(job, count);
    if (panel.type == FloatType::kF16) multiply_columns<hwy::float16_t>(job, count);
    if (panel.type == FloatType::kBf16) multiply_columns<hwy::bfloat16_t>(job, count);
    if (panel.type == FloatType::kInt8) multiply_columns<int8_t>(job, count);
    inputs += count * input_stride;
    results += count * result_stride;
    columns -= count;
  }
}

/// Calls step(first, count) for each vector's worth of `size` floats; the last may be short.
template <typename Step>
HWY_INLINE void for_vectors(std::size_t size, const Step& step) {
  std::size_t first = 0;
  for (; first + kLanes <= size; first += kLanes) step(first, kLanes);
  if (first < size) step(first, size - first);
}

/// exp(x) for x <= 0, within 2e-7 of it, and 0 far below.
HWY_INLINE Floats exp_of_negative(Floats x) {
  const auto vanishes = hn::Lt(x, hn::Set(kF32, -60));  // Keeps products clear of subnormals.
  const Ints power = hn::NearestInt(hn::Mul(x, hn::Set(kF32, std::numbers::log2e_v<float>)));
  const Floats whole = hn::ConvertTo(kF32, power);
  // ln 2 in two parts, the first short enough to multiply exactly.
  constexpr double kLn2Head = 355.0 / 512;
  Floats rest = hn::NegMulAdd(whole, hn::Set(kF32, kLn2Head), x);
  rest = hn::NegMulAdd(whole, hn::Set(kF32, std::numbers::ln2 - kLn2Head), rest);
  Floats series = hn::Set(kF32, 1.0F / 720);
  LUTRA_UNROLLED for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, rest, hn::Set(kF32, term));
  }
  const Ints bits = hn::Add(hn::BitCast(kI32, series), hn::ShiftLeft<23>(power));
  return hn::IfThenZeroElse(vanishes, hn::BitCast(kF32, bits));
}

void rms_norm(const float* values, std::span<const float> weights, float epsilon, float* out) {
  Floats squares = hn::Zero(kF32);
  for_vectors(weights.size(), [&](std::size_t at, std::size_t count) HWY_ATTR {
    const Floats value = hn::LoadN(kF32, values + at, count);
    squares = hn::MulAdd(value, value, squares);
  });
  const float scale = 1 / std::sqrt(hn::ReduceSum(kF32, squares) / weights.size() + epsilon);
  for (std::size_t i = 0; i < weights.size(); ++i) out[i] = values[i] * scale * weights[i];
}

void swiglu(std::span<float> gates, const float* ups) {
  for_vectors(gates.size(), [&](std::size_t at, std::size_t count) HWY_ATTR {
    const Floats gate = hn::LoadN(kF32, &gates[at], count);
    const Floats small = exp_of_negative(hn::Neg(hn::Abs(gate)));
    const Floats one = hn::Set(kF32, 1);
    const Floats sigmoid = hn::Div(hn::IfNegativeThenElse(gate, small, one), hn::Add(one, small));
    hn::StoreN(hn::Mul(hn::Mul(gate, sigmoid), hn::LoadN(kF32, ups + at, count)), kF32, &gates[at],
               count);
  });
}

Exponentials exponentiate(std::span<float> values, float scale) {
  const Floats lowest = hn::Set(kF32, -std::numeric_limits<float>::infinity());
  Floats peaks = lowest;
  for_vectors(values.size(), [&](std::size_t at, std::size_t count) HWY_ATTR {
    peaks = hn::Max(peaks, hn::LoadNOr(lowest, kF32, &values[at], count));
  });
  peaks = hn::MaxOfLanes(kF32, peaks);
  Floats sums = hn::Zero(kF32);
  for_vectors(values.size(), [&](std::size_t at, std::size_t count) HWY_ATTR {
    const Floats below = hn::Sub(hn::LoadNOr(lowest, kF32, &values[at], count), peaks);
    const Floats power = exp_of_negative(hn::Mul(below, hn::Set(kF32, scale)));
    hn::StoreN(power, kF32, &values[at], count);
    sums = hn::Add(sums, power);
  });
  return {hn::ReduceSum(kF32, sums), hn::GetLane(peaks)};
}

void round_to_halves(std::span<const float> values, Half* halves) {
  const hn::Rebind<hwy::float16_t, decltype(kF32)> d;
  for_vectors(values.size(), [&](std::size_t at, std::size_t count) HWY_ATTR {
    hn::StoreN(hn::DemoteTo(d, hn::LoadN(kF32, &values[at], count)), d,
               reinterpret_cast<hwy::float16_t*>(halves + at), count);
  });
}

std::uint64_t read_through(std::span<const uint8_t> bytes) {
  const hn::ScalableTag<std::uint64_t> d;
  auto sum = hn::Zero(d);
  for (std::size_t first = 0; first < bytes.size(); first += 256) {
    LUTRA_UNROLLED for (std::size_t at = first; at < first + 256; at += 4 * kLanes) {
      if (at % 64 == 0) hwy::Prefetch(bytes.data() + at + kPrefetchBytes);
      sum = hn::Add(sum, hn::BitCast(d, hn::LoadU(kU8, bytes.data() + at)));
    }
  }
  return hn::ReduceSum(d, sum);
}

}  // namespace
}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace lutra {

HWY_EXPORT(multiply_panel);
HWY_EXPORT(rms_norm);
HWY_EXPORT(swiglu);
HWY_EXPORT(exponentiate);
HWY_EXPORT(round_to_halves);
HWY_EXPORT(read_through);

void multiply_panel(const FloatPanel& panel, const float* inputs, std::size_t input_stride,
                    int columns, float* results, std::size_t result_stride) {
  HWY_DYNAMIC_DISPATCH(multiply_panel)(panel, inputs, input_stride, columns, results,
                                       result_stride);
}

void rms_norm(const float* values, std::span<const float> weights, float epsilon, float* out) {
  HWY_DYNAMIC_DISPATCH(rms_norm)(values, weights, epsilon, out);
}

void swiglu(std::span<float> gates, const float* ups) {
  HWY_DYNAMIC_DISPATCH(swiglu)(gates, ups);
}

Exponentials exponentiate(std::span<float> values, float scale) {
  return HWY_DYNAMIC_DISPATCH(exponentiate)(values, scale);
}

void round_to_halves(std::span<const float> values, Half* halves) {
  HWY_DYNAMIC_DISPATCH(round_to_halves)(values, halves);
}

std::uint64_t read_through(std::span<const std::uint8_t> bytes) {
  return HWY_DYNAMIC_DISPATCH(read_through)(bytes);
}

}  // namespace lutra
#endif
