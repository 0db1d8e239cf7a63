#include "kernels/channelwise.h"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channelwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef LUTRA_KERNELS_CHANNELWISE_ONCE
#define LUTRA_KERNELS_CHANNELWISE_ONCE
namespace lutra {
namespace {

constexpr std::size_t kPeriodLanes = 16;

/// Part of an array. Its channel values repeat with a period that whole vectors fill.
struct Chunk {
  std::size_t begin;
  std::size_t end;
  std::span<const float> by_channel;
  float* sums;  ///< Periods of running sums, zeroed.
};

}  // namespace
}  // namespace lutra
#endif

HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kPeriodLanes>;
using Ints = hn::RebindToSigned<Floats>;
constexpr std::size_t kLanes = hn::MaxLanes(Floats());

/// Access to a whole vector, or to the first `count` lanes at the end of an array.
template <bool kWhole>
struct Access {
  std::size_t count;

  template <typename T>
  HWY_INLINE auto load(const T* from) const {
    const hn::Rebind<T, Floats> d;
    return kWhole ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
  }
  template <typename V, typename T>
  HWY_INLINE void store(V value, T* to) const {
    const hn::Rebind<T, Floats> d;
    kWhole ? hn::StoreU(value, d, to) : hn::StoreN(value, d, to, count);
  }
};

/// Calls step(access, index, index within the period) for each vector of [begin, end).
template <typename Step>
HWY_INLINE void for_each_vector(std::size_t begin, std::size_t end, std::size_t period,
                                const Step& step) {
  std::size_t phase = 0;
  for (; begin + kLanes <= end; begin += kLanes) {
    step(Access<true>{kLanes}, begin, phase);
    phase = phase + kLanes == period ? 0 : phase + kLanes;
  }
  if (begin < end) step(Access<false>{end - begin}, begin, phase);
}

HWY_INLINE hn::Vec<Floats> clamp_centred(Quantizer quantizer, hn::Vec<Floats> steps) {
  return hn::Clamp(steps, hn::Set(Floats(), quantizer.lowest - quantizer.zero),
                   hn::Set(Floats(), quantizer.highest - quantizer.zero));
}

void quantize_chunk(Quantizer quantizer, Chunk chunk, const float* x, std::uint8_t* codes) {
  const auto step = [=](auto at, std::size_t i, std::size_t phase) HWY_ATTR {
    const auto steps = hn::Div(at.load(x + i), hn::LoadU(Floats(), &chunk.by_channel[phase]));
    const auto value =
        hn::Add(hn::NearestInt(clamp_centred(quantizer, steps)), hn::Set(Ints(), quantizer.zero));
    const auto code = hn::And(value, hn::Set(Ints(), quantizer.code(-1)));
    at.store(hn::DemoteTo(hn::Rebind<std::uint8_t, Floats>(), code), codes + i);
  };
  for_each_vector(chunk.begin, chunk.end, chunk.by_channel.size(), step);
}

void centred_chunk(Quantizer quantizer, Chunk chunk, const float* x, float* values) {
  const auto step = [=](auto at, std::size_t i, std::size_t phase) HWY_ATTR {
    const auto steps = hn::Div(at.load(x + i), hn::LoadU(Floats(), &chunk.by_channel[phase]));
    at.store(hn::Round(clamp_centred(quantizer, steps)), values + i);
  };
  for_each_vector(chunk.begin, chunk.end, chunk.by_channel.size(), step);
}

void backward_chunk(Quantizer quantizer, Chunk chunk, const float* x, float* gradient) {
  const auto step = [=](auto at, std::size_t i, std::size_t phase) HWY_ATTR {
    const auto scale = hn::LoadU(Floats(), &chunk.by_channel[phase]);
    const auto steps = hn::Div(at.load(x + i), scale);
    const auto rounded = hn::Round(steps);
    const auto passed = hn::IfThenElseZero(hn::Eq(rounded, clamp_centred(quantizer, rounded)),
                                           hn::Div(at.load(gradient + i), scale));
    at.store(passed, gradient + i);
    at.store(hn::Sub(at.load(chunk.sums + phase), hn::Mul(passed, steps)), chunk.sums + phase);
  };
  for_each_vector(chunk.begin, chunk.end, chunk.by_channel.size(), step);
}

void sums_chunk(Chunk chunk, const float* a, const float* b) {
  float* products = chunk.sums + chunk.by_channel.size();
  const auto step = [=](auto at, std::size_t i, std::size_t phase) HWY_ATTR {
    const auto value = at.load(a + i);
    const auto centred = hn::Sub(at.load(b + i), at.load(&chunk.by_channel[phase]));
    at.store(hn::Add(at.load(chunk.sums + phase), value), chunk.sums + phase);
    at.store(hn::Add(at.load(products + phase), hn::Mul(value, centred)), products + phase);
  };
  for_each_vector(chunk.begin, chunk.end, chunk.by_channel.size(), step);
}

void finish_rows(OutputStage stage, int rows, int outputs, const std::int32_t* activation_sums,
                 bool by_output, std::int32_t* sums) {
  for (int row = 0; row < rows; ++row) {
    const auto step = [=](auto at, std::size_t n, std::size_t /*phase*/) HWY_ATTR {
      const auto seen =
          by_output ? at.load(activation_sums + n) : hn::Set(Ints(), *activation_sums);
      auto result = hn::Sub(at.load(sums + n), hn::Mul(at.load(stage.weight_zeros + n), seen));
      if (stage.scales != nullptr) {
        const auto centred = hn::ConvertTo(Floats(), hn::Sub(result, at.load(stage.offsets + n)));
        const auto scaled = hn::Mul(centred, at.load(stage.scales + n));
        result = hn::BitCast(Ints(), hn::Add(scaled, at.load(stage.biases + n)));
      }
      at.store(result, sums + n);
    };
    for_each_vector(0, outputs, 0, step);
    sums += outputs;
    activation_sums += by_output ? outputs : 1;
  }
}

}  // namespace
}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lutra {

HWY_EXPORT(quantize_chunk);
HWY_EXPORT(centred_chunk);
HWY_EXPORT(backward_chunk);
HWY_EXPORT(sums_chunk);
HWY_EXPORT(finish_rows);

namespace {

/// Runs `work` over `count` elements, and returns the `sum_kinds` sums that it keeps for each
/// channel. Chunks do not depend on the thread count, so neither do the sums.
template <typename Work>
std::vector<float> for_each_chunk(std::size_t count, std::span<const float> by_channel,
                                  int sum_kinds, const Parallel& parallel, const Work& work) {
  const std::size_t channels = by_channel.size();
  // Several vectors, so that a running sum need not wait for the one just stored.
  const std::size_t shortest = std::lcm(channels, kPeriodLanes);
  const std::size_t period = hwy::RoundUpTo(8 * kPeriodLanes, shortest);
  std::vector<float> repeated(period);
  for (std::size_t i = 0; i < period; ++i) repeated[i] = by_channel[i % channels];
  const std::size_t length = std::max<std::size_t>(32, (1 << 15) / period) * period;
  const std::size_t chunks = hwy::DivCeil(count, length);
  std::vector<float> partial(chunks * sum_kinds * period);
  parallel.for_each(chunks, [&](std::size_t chunk) {
    std::vector<float> sums(sum_kinds * period);  // Threads would share lines of `partial`.
    work(Chunk{chunk * length, std::min(count, (chunk + 1) * length), repeated, sums.data()});
    std::ranges::copy(sums, partial.begin() + chunk * sums.size());
  });
  std::vector<double> totals(sum_kinds * channels);
  for (std::size_t i = 0; i < partial.size(); i += channels) {
    double* total = &totals[i / period % sum_kinds * channels];
    for (std::size_t c = 0; c < channels; ++c) total[c] += partial[i + c];
  }
  return {totals.begin(), totals.end()};
}

}  // namespace

void quantize(const Quantizer& quantizer, std::span<const float> x, std::uint8_t* codes,
              const Parallel& parallel) {
  for_each_chunk(x.size(), quantizer.scales, 0, parallel, [&](const Chunk& chunk) {
    HWY_DYNAMIC_DISPATCH(quantize_chunk)(quantizer, chunk, x.data(), codes);
  });
}

void quantize_centred(const Quantizer& quantizer, std::span<const float> x, float* values,
                      const Parallel& parallel) {
  for_each_chunk(x.size(), quantizer.scales, 0, parallel, [&](const Chunk& chunk) {
    HWY_DYNAMIC_DISPATCH(centred_chunk)(quantizer, chunk, x.data(), values);
  });
}

std::vector<float> quantize_backward(const Quantizer& quantizer, std::span<const float> x,
                                     float* gradient, const Parallel& parallel) {
  return for_each_chunk(x.size(), quantizer.scales, 1, parallel, [&](const Chunk& chunk) {
    HWY_DYNAMIC_DISPATCH(backward_chunk)(quantizer, chunk, x.data(), gradient);
  });
}

std::vector<float> channel_sums(std::span<const float> a, const float* b,
                                std::span<const float> centres, const Parallel& parallel) {
  return for_each_chunk(a.size(), centres, 2, parallel, [&](const Chunk& chunk) {
    HWY_DYNAMIC_DISPATCH(sums_chunk)(chunk, a.data(), b);
  });
}

void finish_rows(const OutputStage& stage, int rows, int outputs,
                 const std::int32_t* activation_sums, bool by_output, std::int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(finish_rows)(stage, rows, outputs, activation_sums, by_output, sums);
}

}  // namespace lutra
#endif
