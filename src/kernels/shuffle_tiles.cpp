#include "kernels/shuffle_tiles.h"

#include <algorithm>
#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shuffle_tiles.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lutra::tiles::HWY_NAMESPACE {
namespace {

using std::int32_t;
using std::uint8_t;
using Bytes = hn::CappedTag<uint8_t, kShuffleLanes>;
using Words = hn::Repartition<std::uint16_t, Bytes>;
using Sums = hn::Repartition<std::uint32_t, Bytes>;
constexpr int kLanes = hn::MaxLanes(Bytes());
/// As many bytes as 16 bits can sum.
constexpr int kShuffleTerms = 256;

using Sources = std::array<const uint8_t*, kLanes>;

/// The byte lane to give an item, so that the items' sums come out of the widening in order.
constexpr unsigned lane_of(unsigned item) {
  return item % (kLanes / 4) * 4 + item / (kLanes / 4);
}

/// Writes kShuffleRun vectors: each source's code at `offset`, at the next, and so on.
HWY_INLINE void transpose_codes(const Sources& sources, int offset, uint8_t* HWY_RESTRICT out) {
  const auto vectors = load_transposed(Bytes(), sources.data(), offset);
#pragma GCC unroll 16
  for (int i = 0; i < kShuffleRun; ++i) hn::Store(vectors[i], Bytes(), out + i * kLanes);
}

/// entries[code] for each lane. A shuffle chooses among 16, and each higher bit between two halves.
template <int kEntries>
HWY_INLINE hn::Vec<Bytes> look_up(const uint8_t* entries, hn::Vec<Bytes> codes) {
  const Bytes d;
  if constexpr (HWY_TARGET == HWY_SSE2) {  // It has no byte shuffle.
    HWY_ALIGN std::array<uint8_t, kLanes> lanes;
    hn::Store(codes, d, lanes.data());
    for (uint8_t& lane : lanes) lane = entries[lane];
    return hn::Load(d, lanes.data());
  } else if constexpr (kEntries == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(d, entries), hn::And(codes, hn::Set(d, 15)));
  } else {
    return hn::IfThenElse(hn::TestBit(codes, hn::Set(d, kEntries / 2)),
                          look_up<kEntries / 2>(entries + kEntries / 2, codes),
                          look_up<kEntries / 2>(entries, codes));
  }
}

/// Sums of up to kShuffleTerms vectors of bytes.
struct ByteSums {
  hn::Vec<Words> pairs;  ///< Modulo 2^16, with each odd lane as the high byte.
  hn::Vec<Words> odd;

  HWY_INLINE void add(hn::Vec<Bytes> bytes) {
    pairs = hn::Add(pairs, hn::BitCast(Words(), bytes));
    odd = hn::Add(odd, hn::ShiftRight<8>(hn::BitCast(Words(), bytes)));
  }
  /// Of lanes `phase`, `phase` + 4, and so on.
  HWY_INLINE hn::Vec<Sums> widened(int phase) const {
    const auto both = hn::BitCast(Sums(), phase % 2 ? odd : hn::Sub(pairs, hn::ShiftLeft<8>(odd)));
    return phase < 2 ? hn::And(both, hn::Set(Sums(), 0xFFFF)) : hn::ShiftRight<16>(both);
  }
};

/// Each term is one fixed code, and a vector of the other operand's.
struct Terms {
  const uint8_t* fixed;
  const uint8_t* vectors;
  const int* offsets;  ///< Of each term's vector.
  int count;
};

/// Adds the terms' products, less the table's minimum, to kLanes sums.
template <int kEntries>
HWY_INLINE void add_terms(const PackedTable::ByteRows& table, Terms terms, int32_t* sums) {
  auto* totals = reinterpret_cast<std::uint32_t*>(sums);
  for (int shift = 0; const std::vector<uint8_t>& plane : table.planes) {
    ByteSums low{hn::Zero(Words()), hn::Zero(Words())};
    ByteSums high = low;
    for (int term = 0; term < terms.count; ++term) {
      const auto codes = hn::Load(Bytes(), terms.vectors + terms.offsets[term]);
      const uint8_t* row = &plane[terms.fixed[term] * 2 * kEntries];
      low.add(look_up<kEntries>(row, codes));
      high.add(look_up<kEntries>(row + kEntries, codes));
    }
#pragma GCC unroll 4
    for (int phase = 0; phase < 4; ++phase) {
      const auto sum = hn::Add(low.widened(phase), hn::ShiftLeft<8>(high.widened(phase)));
      std::uint32_t* total = totals + phase * kLanes / 4;
      hn::StoreU(hn::Add(hn::ShiftLeftSame(sum, shift), hn::LoadU(Sums(), total)), Sums(), total);
    }
    shift += 16;
  }
}

template <int kEntries>
void few_rows(const PackedTable& table, const FewRows& product) {
  const PackedTable::ByteRows& rows = table.rows_by_activation();
  const int depth = product.depth;
  // Weights are copied before they are transposed: at their own stride, which is often a power of
  // two, they would drive each other out of the cache.
  HWY_ALIGN std::array<uint8_t, kLanes * kShuffleTerms> weights{};
  HWY_ALIGN std::array<uint8_t, kShuffleTerms * kLanes> vectors;
  std::array<int, kShuffleTerms> offsets;
  for (int k = 0; k < kShuffleTerms; ++k) offsets[k] = k * kLanes;
  Sources sources;
  for (int n = 0; n < kLanes; ++n) sources[lane_of(n)] = &weights[n * kShuffleTerms];
  std::vector<int32_t> sums(product.rows * kLanes);
  for (int first = 0; first < product.outputs; first += kLanes) {
    const int count = std::min(kLanes, product.outputs - first);
    std::ranges::fill(sums, table.minimum() * depth);
    for (int start = 0; start < depth; start += kShuffleTerms) {
      const int terms = std::min(kShuffleTerms, depth - start);
      for (int n = 0; n < count; ++n) {
        const uint8_t* from = product.weights + std::int64_t{first + n} * depth + start;
        terms == kShuffleTerms ? hwy::CopyBytes<kShuffleTerms>(from, &weights[n * kShuffleTerms])
                               : hwy::CopyBytes(from, &weights[n * kShuffleTerms], terms);
      }
      for (int k = 0; k < terms; k += kShuffleRun)
        transpose_codes(sources, k, &vectors[k * kLanes]);
      for (int row = 0; row < product.rows; ++row) {
        add_terms<kEntries>(
            rows,
            {product.activations + row * depth + start, vectors.data(), offsets.data(), terms},
            &sums[row * kLanes]);
      }
    }
    for (int row = 0; row < product.rows; ++row) {
      std::copy_n(&sums[row * kLanes], count, product.sums + row * product.sums_stride + first);
    }
  }
}

/// For each tap, the pixel that each of `count` rows from `first` has under it.
void find_pixels(const ConvShape& shape, const ConvArrays& arrays, const uint8_t* padding,
                 std::int64_t first, int count, std::vector<Sources>& taps) {
  const ConvAxis down = shape.y;
  const ConvAxis across = shape.x;
  const int width = across.outputs();
  const int height = down.outputs();
  // Where each window starts. Spare lanes repeat the first pixel's.
  std::array<int, kLanes> ys{};
  std::array<int, kLanes> xs{};
  std::array<std::int64_t, kLanes> starts{};
  for (int item = 0; item < count;) {
    const std::int64_t line = (first + item) / width;
    const int y = down.input(line % height, 0);
    const std::int64_t start = (line / height * down.size + y) * across.size;
    for (int x = (first + item) % width; x < width && item < count; ++x) {
      const int lane = lane_of(item++);
      ys[lane] = y;
      xs[lane] = across.input(x, 0);
      starts[lane] = (start + xs[lane]) * shape.channels;
    }
  }
  Sources* tap = taps.data();
  for (int i = 0; i < down.kernel; ++i) {
    for (int j = 0; j < across.kernel; ++j, ++tap) {
      const int dy = i * down.dilation;
      const int dx = j * across.dilation;
      const std::int64_t step = (std::int64_t{dy} * across.size + dx) * shape.channels;
      const uint8_t* codes = arrays.activations;
      for (int lane = 0; lane < kLanes; ++lane) {
        const int inside = int{down.inside(ys[lane] + dy)} & int{across.inside(xs[lane] + dx)};
        (*tap)[lane] = inside != 0 ? codes + (starts[lane] + step) : padding;
      }
    }
  }
}

/// From [kShuffleRun][kLanes] to the first `count` rows and `width` columns of [rows][stride].
void store_by_row(const int32_t* sums, int count, int width, int32_t* out, int stride) {
  if (width < kShuffleRun) {
    for (int row = 0; row < count; ++row) {
      for (int n = 0; n < width; ++n) out[row * stride + n] = sums[n * kLanes + row];
    }
    return;
  }
  const hn::RebindToSigned<Sums> d;
  std::array<const int32_t*, kShuffleRun> channels;
  for (int c = 0; c < kShuffleRun; ++c) channels[c] = sums + c * kLanes;
  for (int row = 0; row < count; row += 4) {
    for (int c = 0; c < kShuffleRun; c += kLanes / 4) {
      const auto rows = load_transposed(d, &channels[c], row);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        if (row + i < count) hn::StoreU(rows[i], d, out + (row + i) * stride + c);
      }
    }
  }
}

template <int kEntries>
void few_outputs(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                 std::int64_t first, std::int64_t end) {
  const PackedTable::ByteRows& rows = table.rows_by_weight();
  const int taps = shape.taps();
  const int depth = shape.depth();
  const int length = shape.group_channels();
  const std::vector<uint8_t> padding(shape.channels + kShuffleRun, arrays.padding);
  std::vector<Sources> pixels(taps);
  std::vector<int> first_channels(shape.outputs);
  for (int n = 0; n < shape.outputs; ++n) first_channels[n] = n / shape.group_outputs() * length;
  // [tap][channel][kLanes], for the groups of one run of outputs.
  const int tap_bytes =
      hwy::RoundUpTo(std::min(shape.channels, kShuffleRun * length), kShuffleRun) * kLanes;
  hwy::AlignedVector<uint8_t> vectors(taps * tap_bytes);
  std::vector<int> offsets(depth);
  for (int k = 0; k < depth; ++k) offsets[k] = k / length * tap_bytes + k % length * kLanes;
  HWY_ALIGN std::array<int32_t, kShuffleRun * kLanes> sums;
  for (; first < end; first += kLanes) {
    const int count = std::min<std::int64_t>(kLanes, end - first);
    find_pixels(shape, arrays, padding.data(), first, count, pixels);
    for (int output = 0; output < shape.outputs; output += kShuffleRun) {
      const int width = std::min(kShuffleRun, shape.outputs - output);
      const int* channels = &first_channels[output];
      for (int c = 0; c < channels[width - 1] + length - channels[0]; c += kShuffleRun) {
        for (int tap = 0; tap < taps; ++tap) {
          transpose_codes(pixels[tap], channels[0] + c, &vectors[tap * tap_bytes + c * kLanes]);
        }
      }
      std::fill_n(sums.data(), width * kLanes, table.minimum() * depth);
      for (int start = 0; start < depth; start += kShuffleTerms) {
        for (int n = 0; n < width; ++n) {
          add_terms<kEntries>(rows,
                              {arrays.weights + std::int64_t{output + n} * depth + start,
                               &vectors[(channels[n] - channels[0]) * kLanes], &offsets[start],
                               std::min(kShuffleTerms, depth - start)},
                              &sums[n * kLanes]);
        }
      }
      store_by_row(sums.data(), count, width, arrays.sums + first * shape.outputs + output,
                   shape.outputs);
    }
  }
}

void sum_few_rows(const PackedTable& table, const FewRows& product) {
  constexpr std::array kByBits = {few_rows<16>, few_rows<32>, few_rows<64>, few_rows<128>,
                                  few_rows<256>};
  kByBits[std::max(0, table.operands().weight_bits - 4)](table, product);
}

void sum_few_outputs(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                     std::int64_t first, std::int64_t end) {
  constexpr std::array kByBits = {few_outputs<16>, few_outputs<32>, few_outputs<64>,
                                  few_outputs<128>, few_outputs<256>};
  kByBits[std::max(0, table.operands().activation_bits - 4)](table, shape, arrays, first, end);
}

}  // namespace
}  // namespace lutra::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lutra::tiles {

HWY_EXPORT(sum_few_rows);
HWY_EXPORT(sum_few_outputs);

void sum_few_rows(const PackedTable& table, const FewRows& product) {
  HWY_DYNAMIC_DISPATCH(sum_few_rows)(table, product);
}

void sum_few_outputs(const PackedTable& table, const ConvShape& shape, const ConvArrays& arrays,
                     std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(sum_few_outputs)(table, shape, arrays, first, end);
}

}  // namespace lutra::tiles
#endif
