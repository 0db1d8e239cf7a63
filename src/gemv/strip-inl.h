// What the two kernels share: quantising activations, walking a strip and scaling group sums.
// A kernel supplies `Sums`, which turns one slice of a few vectors of rows into group sums:
//   kFormat, kVectors, kForm, kColumnsAtOnce, kMaxColumns
//   Slice, derived from SliceScales, and prepare(codes, sums of activations, slice)
//   Sums(packed words), and sum(slices, group, out[column][vector])
// Weights are unpacked once for all columns, whose running totals stay in the first-level cache.

#if defined(LUTRA_GEMV_STRIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LUTRA_GEMV_STRIP_INL_H
#undef LUTRA_GEMV_STRIP_INL_H
#else
#define LUTRA_GEMV_STRIP_INL_H
#endif

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "gemv/code_kernels.h"
#include "gemv/reference.h"
#include "gemv/vectors-inl.h"
#include "gemv/with_constant.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {

/// How a 32-bit lane holds a group's sum. The narrower forms are cheaper to scale.
enum class SumForm { kWide, kFitsLowHalf, kTwoHalves };

/// A group's activations summed: places 0 and 1 of its quads, and places 2 and 3.
struct HalfSums {
  int16_t low;
  int16_t high;
  int total() const { return low + high; }
};

struct SliceScales {
  float scale;
  /// For offsets: as a float where a block is one group, else two groups' sums in 16 bits each.
  int32_t sums;
};

/// totals + a.low * b.low + a.high * b.high, in each lane.
HWY_INLINE Ints add_pair_products(Ints totals, Ints a, Ints b) {
  if constexpr (kHasVnni) {
    Ints unused = hn::Zero(kI32);
    return hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b), totals,
                                         unused);
  }
  return hn::Add(totals, hn::WidenMulPairwiseAdd(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b)));
}

HWY_INLINE Ints add_halves(Shorts halves, int16_t factor = 1) {
  return hn::WidenMulPairwiseAdd(kI32, halves, hn::Set(kI16, factor));
}

template <typename T>
HWY_INLINE Ints load_widened(const uint8_t* bytes) {
  return hn::PromoteTo(
      kI32, hn::LoadU(hn::Rebind<T, decltype(kI32)>(), reinterpret_cast<const T*>(bytes)));
}

HWY_INLINE Floats load_halves(const uint8_t* bytes) {
  const hn::Rebind<hwy::float16_t, decltype(kF32)> d;
  return hn::PromoteTo(kF32, hn::LoadU(d, reinterpret_cast<const hwy::float16_t*>(bytes)));
}

/// Quantises `count` values, a whole number of slices, as QuantizedColumn does. Gives the scale.
HWY_INLINE float quantize_block(const float* values, int count, int8_t* codes) {
  Floats peaks = hn::Zero(kF32);
  for (int k = 0; k < count; k += kLanes)
    peaks = hn::Max(peaks, hn::Abs(hn::LoadU(kF32, values + k)));
  const float peak = hn::ReduceMax(kF32, peaks);
  const Floats inverse = hn::Set(kF32, peak < kSmallestPeak ? 0 : kLargestActivation / peak);
  const hn::Rebind<int8_t, decltype(kI32)> narrow;
  for (int k = 0; k < count; k += kLanes) {
    const Ints rounded = hn::NearestInt(hn::Mul(hn::LoadU(kF32, values + k), inverse));
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, codes + k);
  }
  return peak / kLargestActivation;
}

HWY_INLINE HalfSums sum_group(const int8_t* codes, int count) {
  const hn::Full128<int16_t> d16;
  const hn::Full128<int32_t> d32;
  auto sums = hn::Zero(d16);
  for (int k = 0; k < count; k += 16) {
    sums = hn::Add(sums, hn::SatWidenMulPairwiseAdd(d16, hn::Set(hn::Full128<uint8_t>(), 1),
                                                    hn::LoadU(hn::Full128<int8_t>(), codes + k)));
  }
  sums = hn::Add(sums, hn::BitCast(d16, hn::Shuffle1032(hn::BitCast(d32, sums))));
  sums = hn::Add(sums, hn::BitCast(d16, hn::Shuffle2301(hn::BitCast(d32, sums))));
  return std::bit_cast<HalfSums>(hn::GetLane(hn::BitCast(d32, sums)));
}

template <typename Sums>
void prepare_column(const float* values, int first, int last, ColumnChunk chunk, int column) {
  constexpr CodeFormat kFormat = Sums::kFormat;
  constexpr int kGroupsInSlice = kSlice / kFormat.group;
  for (; first < last; first += kFormat.block) {
    int8_t codes[kFormat.block];
    float scale = 0;
    if (first + kFormat.block <= last) {
      scale = quantize_block(values + first, kFormat.block, codes);
    } else {
      float padded[kFormat.block] = {};
      std::copy(values + first, values + last, padded);
      scale = quantize_block(padded, kFormat.block, codes);
    }
    HalfSums sums[kFormat.block / kFormat.group];
    for (int g = 0; g < kFormat.block / kFormat.group; ++g) {
      sums[g] = sum_group(codes + g * kFormat.group, kFormat.group);
    }
    auto* slice = reinterpret_cast<Sums::Slice*>(chunk.slices) + first / kSlice * chunk.columns;
    slice += column;
    for (int s = 0; s < kFormat.block / kSlice && first + s * kSlice < last; ++s) {
      slice->scale = scale;
      if constexpr (kFormat.has_group_factors()) {
        const int pair = s * kGroupsInSlice / 2 * 2;
        slice->sums = std::bit_cast<int32_t>(HalfSums(sums[pair].total(), sums[pair + 1].total()));
      } else {
        slice->sums = std::bit_cast<int32_t>(static_cast<float>(sums[0].total()));
      }
      Sums::prepare(codes + s * kSlice, sums + s * kGroupsInSlice, *slice);
      slice += chunk.columns;
    }
  }
}

/// Multiplies one strip by a chunk of `Columns` columns, or of any number if that is 0.
template <typename Sums, int Columns>
class StripWalk {
 public:
  static void run(const Strip& strip, ColumnChunk chunk, float* results) {
    const int columns = Columns > 0 ? Columns : chunk.columns;
    const auto* inputs = reinterpret_cast<const Slice*>(chunk.slices);
    HWY_ALIGN int32_t totals[(Columns > 0 ? Columns : Sums::kMaxColumns) * kStripRows];
    std::fill_n(results, columns * kStripRows, 0.0F);
    if constexpr (kFormat.has_group_factors()) std::fill_n(totals, columns * kStripRows, 0);
    const uint8_t* block = strip.blocks;
    const uint8_t* slice = strip.slices;
    for (int left = strip.slice_count; left > 0; left -= kSlicesInBlock) {
      const int count = kSlicesInBlock == 1 ? 1 : std::min(kSlicesInBlock, left);
      prefetch<kLayout.block_bytes>(block + kPrefetchBytes / 8);
      for (int s = 0; s < count; ++s, slice += kLayout.slice_bytes, inputs += columns) {
        // Whole bytes and one column leave the processor's own prefetcher little to miss.
        if constexpr (Columns != 1 || kFormat.bits < 8) {
          prefetch<kLayout.slice_bytes>(slice + kPrefetchBytes);
        }
        for (int row = 0; row < kStripRows; row += kVectors * kLanes) {
          const Sums sums(slice + kLayout.codes + 4 * row);
          if constexpr (kFormat.has_group_factors()) {
            for_columns(sums, ScaleByGroup(slice + row, totals + row), inputs, columns);
          } else {
            for_columns(sums, ScaleByBlock(block + 2 * row, results + row), inputs, columns);
          }
        }
      }
      if constexpr (kFormat.has_group_factors()) {
        finish_block({slice - count * kLayout.slice_bytes, block, count}, inputs - count * columns,
                     columns, totals, results);
      }
      block += kLayout.block_bytes;
    }
  }

 private:
  using Slice = Sums::Slice;
  static constexpr CodeFormat kFormat = Sums::kFormat;
  static constexpr int kVectors = Sums::kVectors;
  static constexpr int kGroupsInSlice = kSlice / kFormat.group;
  static constexpr int kSlicesInBlock = kFormat.block / kSlice;

  static constexpr StripLayout kLayout{kFormat};

  /// A block's f16 scales for one vector of rows.
  struct BlockScales {
    Floats scale;
    Floats offset;

    // GCC compiles a defaulted one without the target's instructions, which NEON's vectors need.
    HWY_INLINE BlockScales() {}  // NOLINT(modernize-use-equals-default)
    HWY_INLINE explicit BlockScales(const uint8_t* halves)
        : scale(load_halves(halves)),
          offset(kFormat.has_offsets ? load_halves(halves + StripLayout::kHalves)
                                     : hn::Zero(kF32)) {}

    HWY_INLINE void add(Ints total, Floats offset_total, float input_scale, float* results) const {
      Floats sum = hn::Mul(hn::ConvertTo(kF32, total), scale);
      if constexpr (kFormat.has_offsets) sum = hn::MulAdd(offset_total, offset, sum);
      hn::Store(hn::MulAdd(sum, hn::Set(kF32, input_scale), hn::Load(kF32, results)), kF32,
                results);
    }
  };

  /// Where a block is one group: sums go straight to the float results.
  struct ScaleByBlock {
    HWY_INLINE ScaleByBlock(const uint8_t* halves, float* results) : results(results) {
      LUTRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        scales[v] = BlockScales(halves + 2 * v * kLanes);
      }
    }

    HWY_INLINE void add(const auto& sums, int c, const Slice& input, int column) const {
      const Floats input_sum = hn::Set(kF32, std::bit_cast<float>(input.sums));
      const float input_scale = input.scale;
      LUTRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        Ints sum = sums[0][c][v];
        if constexpr (Sums::kForm == SumForm::kTwoHalves) sum = add_halves(hn::BitCast(kI16, sum));
        scales[v].add(sum, input_sum, input_scale, results + column * kStripRows + v * kLanes);
      }
    }

    BlockScales scales[kVectors];
    float* results;
  };

  /// Otherwise sums are scaled as integers, and totalled over the block.
  struct ScaleByGroup {
    HWY_INLINE ScaleByGroup(const uint8_t* factors, int32_t* totals) : totals(totals) {
      LUTRA_UNROLLED for (int g = 0; g < kGroupsInSlice; ++g) {
        LUTRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
          scales[g][v] = load(factors + v * kLanes, g);
        }
      }
    }

    static HWY_INLINE Ints load(const uint8_t* factors, int g) {
      Ints scale;
      if constexpr (kFormat.factor_bits() == 4) {
        const Ints both = load_widened<uint8_t>(factors);
        scale = g == 0 ? hn::And(both, hn::Set(kI32, 15)) : hn::ShiftRight<4>(both);
      } else {
        scale =
            load_widened<hwy::If<kFormat.has_offsets, uint8_t, int8_t>>(factors + g * kStripRows);
      }
      if constexpr (Sums::kForm == SumForm::kWide) return scale;
      if constexpr (!kFormat.has_offsets) scale = hn::And(scale, hn::Set(kI32, 0xFFFF));
      return Sums::kForm == SumForm::kTwoHalves ? hn::Or(scale, hn::ShiftLeft<16>(scale)) : scale;
    }

    HWY_INLINE void add(const auto& sums, int c, const Slice& /*input*/, int column) const {
      LUTRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        int32_t* place = totals + column * kStripRows + v * kLanes;
        Ints total = hn::Load(kI32, place);
        LUTRA_UNROLLED for (int g = 0; g < kGroupsInSlice; ++g) {
          total = Sums::kForm == SumForm::kWide
                      ? hn::MulAdd(sums[g][c][v], scales[g][v], total)
                      : add_pair_products(total, sums[g][c][v], scales[g][v]);
        }
        hn::Store(total, kI32, place);
      }
    }

    Ints scales[kGroupsInSlice][kVectors];
    int32_t* totals;
  };

  template <int Count, typename Scale>
  static HWY_INLINE void add_columns(const Sums& sums, const Scale& scale, const Slice* inputs,
                                     int first) {
    Ints group_sums[kGroupsInSlice][Count][kVectors];
    LUTRA_UNROLLED for (int g = 0; g < kGroupsInSlice; ++g)
        sums.sum(inputs + first, g, group_sums[g]);
    LUTRA_UNROLLED for (int c = 0; c < Count; ++c)
        scale.add(group_sums, c, inputs[first + c], first + c);
  }

  template <typename Scale>
  static HWY_INLINE void for_columns(const Sums& sums, const Scale& scale, const Slice* inputs,
                                     int columns) {
    constexpr int kStep = Sums::kColumnsAtOnce;
    int column = 0;
    if constexpr (kStep > 1 && Columns != 1) {
      for (; column + kStep <= columns; column += kStep) {
        add_columns<kStep>(sums, scale, inputs, column);
      }
    }
    for (; column < columns; ++column) add_columns<1>(sums, scale, inputs, column);
  }

  /// The offsets of two groups, from `slice` on, for a vector of rows, in 16 bits each.
  static HWY_INLINE Ints load_offsets(const Strip& block, int slice, int row) {
    const auto bytes_of = [&](int s) HWY_ATTR {
      const uint8_t* place = block.slices + s * kLayout.slice_bytes + kLayout.group_offsets + row;
      return s < block.slice_count ? load_widened<uint8_t>(place) : hn::Zero(kI32);
    };
    const Ints first = bytes_of(slice);
    if constexpr (kFormat.factor_bits() == 4) {
      return hn::And(hn::Or(first, hn::ShiftLeft<12>(first)), hn::Set(kI32, 0x000F000F));
    }
    return hn::Or(first, hn::ShiftLeft<16>(bytes_of(slice + 1)));
  }

  /// Adds a block's integer totals and its offsets to the results, and clears the totals.
  static HWY_INLINE void finish_block(const Strip& block, const Slice* inputs, int columns,
                                      int32_t* totals, float* results) {
    constexpr int kPairs = kFormat.has_offsets ? kSlicesInBlock * kGroupsInSlice / 2 : 0;
    for (int row = 0; row < kStripRows; row += kLanes) {
      const BlockScales scales(block.blocks + 2 * row);
      Ints offsets[kPairs + 1];
      const Slice* sums[kPairs + 1];
      LUTRA_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
        const int slice = pair * 2 / kGroupsInSlice;
        offsets[pair] = load_offsets(block, slice, row);
        sums[pair] = inputs + std::min(slice, block.slice_count - 1) * columns;
      }
      for (int column = 0; column < columns; ++column) {
        Ints offset_total = hn::Zero(kI32);
        LUTRA_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
          offset_total = add_pair_products(offset_total, offsets[pair],
                                           hn::Set(kI32, sums[pair][column].sums));
        }
        const int place = column * kStripRows + row;
        scales.add(hn::Load(kI32, totals + place), hn::ConvertTo(kF32, offset_total),
                   inputs[column].scale, results + place);
        hn::Store(hn::Zero(kI32), kI32, totals + place);
      }
    }
  }
};

/// `LoneSums`, if given, serves chunks of one column.
template <typename Sums, typename LoneSums = void>
CodeKernel make_kernel() {
  CodeKernel kernel{Sums::kMaxColumns, sizeof(typename Sums::Slice), prepare_column<Sums>,
                    StripWalk<Sums, 0>::run, StripWalk<Sums, 0>::run};
  if constexpr (!std::is_void_v<LoneSums>) kernel.multiply_one = StripWalk<LoneSums, 1>::run;
  return kernel;
}

/// Calls `make` with the format's index as a template argument.
template <typename Make>
CodeKernel kernel_for(const CodeFormat& format, const Make& make) {
  CodeKernel kernel{};
  with_constant<0, kCodeFormats.size() - 1>(
      format_index(format), [&](auto index) { kernel = make.template operator()<index>(); });
  return kernel;
}

}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#endif
