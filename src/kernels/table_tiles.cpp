#include "kernels/table_tiles.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/table_tiles.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lutra::tiles::HWY_NAMESPACE {
namespace {

using std::int32_t;
using std::uint16_t;
using std::uint8_t;

constexpr int kBlockTerms = kBlockRuns * kRunLength;

// Sums stay in 16-bit lanes, modulo 2^16. Where they can wrap, a tree of averages also keeps a
// coarse sum, in units of 2^kCoarseShift. Each block leaves that within (-32, 512) of the truth
// and adds less than 2^11 to it, so after kCoarseBlocks the two together still give the exact sum.
constexpr int kCoarseShift = 9;
constexpr int kCoarseBlocks = 32;
constexpr int kCoarseSlack = 32 * kCoarseBlocks;
constexpr int kAverageShift = kCoarseShift - std::countr_zero(unsigned{kBlockTerms});

int blocks_without_wrap(const PackedTable::Plane& plane) {
  return 0xFFFF / (std::max(plane.largest, 1) * kBlockTerms);
}

bool wraps(const PackedTable::Plane& plane) {
  return blocks_without_wrap(plane) < 4;
}

/// Sums a tile of up to kWidth outputs over one plane of the table.
template <int kWidth, bool kWraps>
class RowTableKernel {
  using D = hn::CappedTag<uint16_t, kWidth>;
  using V = hn::Vec<D>;
  static constexpr int kLanes = hn::MaxLanes(D());
  static constexpr int kVectors = kWidth / kLanes;
  static constexpr int kRowSums = kWidth * (kWraps ? 2 : 1);
  static constexpr int kCodeStride = entries_a_code(kWidth);

 public:
  RowTableKernel(const PackedTable& table, int plane, const Tile& tile)
      : table_(table), plane_(plane), tile_(tile) {
    thread_local hwy::AlignedVector<uint16_t> scratch;
    const std::size_t table_size = table.stride() * kCodeStride;
    scratch.resize(std::max(scratch.size(), table_size + tile.row_starts.size() * kRowSums));
    row_tables_ = scratch.data();
    partial_ = row_tables_ + table_size;
  }

  void run() {
    const std::size_t stretch =
        kBlockRuns * (kWraps ? kCoarseBlocks : blocks_without_wrap(table_.planes()[plane_]));
    for (std::size_t first = 0; first < tile_.runs.size(); first += stretch) {
      const std::size_t end = std::min(first + stretch, tile_.runs.size());
      for (std::size_t run = first; run < end; run += kBlockRuns) {
        const auto block = tile_.runs.subspan(run, std::min<std::size_t>(kBlockRuns, end - run));
        build_tables(block);
        run == first ? add_block<true>(block) : add_block<false>(block);
      }
      flush(plane_ == 0 && first == 0);
    }
  }

 private:
  void build_tables(std::span<const Run> block) {
    static constexpr std::array<uint16_t, 256> kZeros{};
    const uint16_t* entries = table_.planes()[plane_].entries.data();
    for (int term = 0; term < kBlockTerms; ++term) {
      const std::size_t run = term / kRunLength;
      const int channel = term % kRunLength;
      std::array<const uint16_t*, kWidth> sources;
      sources.fill(kZeros.data());
      if (run < block.size() && channel < block[run].length) {
        const uint8_t* weight = tile_.weights + block[run].weight + channel;
        for (int n = 0; n < tile_.outputs; ++n) {
          sources[n] = entries + weight[n * std::ptrdiff_t{tile_.depth}] * table_.stride();
        }
      }
      for (int code = 0; code < table_.operands().activation_codes(); code += kLanes) {
        for (int n = 0; n < kWidth; n += kLanes) {
          transpose(&sources[n], code, row_tables_ + code * kCodeStride + term * kWidth + n);
        }
      }
    }
  }

  /// Turns kLanes codes of kLanes weights into one vector for each code.
  static HWY_INLINE void transpose(const uint16_t* const* sources, int first_code,
                                   uint16_t* HWY_RESTRICT out) {
    for (int code = 0; code < kLanes; code += 8) {
      const auto vectors = load_transposed(D(), sources, first_code + code);
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) hn::Store(vectors[i], D(), out + (code + i) * kCodeStride);
    }
  }

  struct Sums {
    std::array<V, kVectors> modular;
    std::array<V, kVectors> average;
  };

  template <int kFirst, int kCount>
  static HWY_INLINE Sums sum_terms(const uint16_t* tables,
                                   const std::array<const uint16_t*, kBlockRuns>& codes) {
    Sums sums{};
    if constexpr (kCount == 1) {
      const std::size_t offset = codes[kFirst / kRunLength][kFirst % kRunLength];
      const uint16_t* entries = tables + offset * kOffsetUnit + kFirst * kWidth;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        sums.modular[v] = sums.average[v] = hn::Load(D(), entries + v * kLanes);
      }
    } else {
      const Sums a = sum_terms<kFirst, kCount / 2>(tables, codes);
      const Sums b = sum_terms<kFirst + kCount / 2, kCount / 2>(tables, codes);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        sums.modular[v] = hn::Add(a.modular[v], b.modular[v]);
        sums.average[v] = hn::AverageRound(a.average[v], b.average[v]);
      }
    }
    return sums;
  }

  template <bool kFirstBlock>
  HWY_NOINLINE void add_block(std::span<const Run> block) {
    const D d;
    std::array<const uint16_t*, kBlockRuns> bases;
    for (std::size_t run = 0; run < kBlockRuns; ++run) {
      bases[run] = tile_.activations + block[std::min(run, block.size() - 1)].activation;
    }
    const uint16_t* HWY_RESTRICT tables = row_tables_;
    uint16_t* HWY_RESTRICT partial = partial_;
    const auto accumulate = [d](V value, uint16_t* total) HWY_ATTR {
      hn::Store(kFirstBlock ? value : hn::Add(value, hn::Load(d, total)), d, total);
    };
    for (const std::int64_t start : tile_.row_starts) {
      std::array<const uint16_t*, kBlockRuns> codes;
      for (int run = 0; run < kBlockRuns; ++run) codes[run] = bases[run] + start;
      const Sums sums = sum_terms<0, kBlockTerms>(tables, codes);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        accumulate(sums.modular[v], partial + v * kLanes);
        if constexpr (kWraps) {
          accumulate(hn::ShiftRight<kAverageShift>(sums.average[v]), partial + kWidth + v * kLanes);
        }
      }
      partial += kRowSums;
    }
  }

  /// Adds the 16-bit partial sums to the 32-bit results.
  void flush(bool first) {
    const hn::CappedTag<int32_t, kWidth> d;
    const hn::Rebind<uint16_t, decltype(d)> d16;
    const int lanes = hn::Lanes(d);
    const int outputs = tile_.outputs;
    const int shift = 16 * plane_;
    const auto base = hn::Set(d, table_.minimum() * tile_.depth);
    const uint16_t* partial = partial_;
    int32_t* sums = tile_.sums;
    for (std::size_t row = tile_.row_starts.size(); row > 0; --row) {
      for (int n = 0; n < outputs; n += lanes) {
        auto sum = hn::PromoteTo(d, hn::Load(d16, partial + n));
        if constexpr (kWraps) {
          const auto coarse = hn::PromoteTo(d, hn::Load(d16, partial + kWidth + n));
          const auto floor = hn::Sub(hn::ShiftLeft<kCoarseShift>(coarse), hn::Set(d, kCoarseSlack));
          sum = hn::Add(floor, hn::And(hn::Sub(sum, floor), hn::Set(d, 0xFFFF)));
        }
        sum = hn::ShiftLeftSame(sum, shift);
        if (n + lanes <= outputs) {
          hn::StoreU(hn::Add(sum, first ? base : hn::LoadU(d, sums + n)), d, sums + n);
        } else {
          const auto before = first ? base : hn::LoadN(d, sums + n, outputs - n);
          hn::StoreN(hn::Add(sum, before), d, sums + n, outputs - n);
        }
      }
      partial += kRowSums;
      sums += tile_.sums_stride;
    }
  }

  const PackedTable& table_;
  int plane_;
  const Tile& tile_;
  uint16_t* row_tables_;
  uint16_t* partial_;
};

template <int kWidth>
void sum_planes(const PackedTable& table, const Tile& tile) {
  for (std::size_t plane = 0; plane < table.planes().size(); ++plane) {
    if (wraps(table.planes()[plane])) {
      RowTableKernel<kWidth, true>(table, plane, tile).run();
    } else {
      RowTableKernel<kWidth, false>(table, plane, tile).run();
    }
  }
}

void sum_by_row_tables(const PackedTable& table, const Tile& tile) {
  if (tile.width == 16) {
    sum_planes<16>(table, tile);
  } else if (tile.width == 32) {
    sum_planes<32>(table, tile);
  } else {
    sum_planes<64>(table, tile);
  }
}

void pack_runs(const uint8_t* codes, int stride, int count, int factor, uint16_t* out) {
  const hn::FixedTag<uint16_t, kRunLength> d;
  const hn::FixedTag<uint8_t, kRunLength> d8;
  for (; count > 0; --count, codes += stride, out += kRunLength) {
    hn::StoreU(hn::Mul(hn::PromoteTo(d, hn::LoadU(d8, codes)), hn::Set(d, factor)), d, out);
  }
}

void sum_runs(const uint8_t* codes, int length, int count, uint8_t flip, int bias, int32_t* sums) {
  const hn::FixedTag<uint8_t, 16> d8;
  const hn::FixedTag<std::uint64_t, 2> d64;
  if (length == 1) {  // Depthwise.
    std::transform(codes, codes + count, sums, [=](uint8_t code) { return bias + (code ^ flip); });
    return;
  }
  for (int run = 0; run < count; ++run, codes += length) {
    auto halves = hn::Zero(d64);
    int i = 0;
    for (; i + 16 <= length; i += 16) {
      halves = hn::Add(halves, hn::SumsOf8(hn::Xor(hn::LoadU(d8, codes + i), hn::Set(d8, flip))));
    }
    int32_t sum = bias + hn::ReduceSum(d64, halves);
    for (; i < length; ++i) sum += codes[i] ^ flip;
    sums[run] = sum;
  }
}

void sum_lines(std::span<const int32_t* const> lines, int count, int32_t* sums) {
  const hn::ScalableTag<int32_t> d;
  const int lanes = hn::Lanes(d);
  int i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    auto first = hn::Zero(d);
    auto second = first;
    for (const int32_t* line : lines) {
      first = hn::Add(first, hn::LoadU(d, line + i));
      second = hn::Add(second, hn::LoadU(d, line + i + lanes));
    }
    hn::StoreU(first, d, sums + i);
    hn::StoreU(second, d, sums + i + lanes);
  }
  for (; i < count; ++i) {
    int32_t sum = 0;
    for (const int32_t* line : lines) sum += line[i];
    sums[i] = sum;
  }
}

const char* target_name() {
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace lutra::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lutra::tiles {

HWY_EXPORT(sum_by_row_tables);
HWY_EXPORT(pack_runs);
HWY_EXPORT(sum_runs);
HWY_EXPORT(sum_lines);
HWY_EXPORT(target_name);

int tile_width(const PackedTable& table, int outputs) {
  if (outputs <= 16) return 16;
  // Wide tiles share each activation's address among more outputs, while their tables fit in L1.
  return outputs > 32 && table.operands().activation_bits <= 5 ? 64 : 32;
}

void sum_by_row_tables(const PackedTable& table, const Tile& tile) {
  HWY_DYNAMIC_DISPATCH(sum_by_row_tables)(table, tile);
}

void pack_runs(const std::uint8_t* codes, int stride, int count, int factor, std::uint16_t* out) {
  HWY_DYNAMIC_DISPATCH(pack_runs)(codes, stride, count, factor, out);
}

void sum_runs(const std::uint8_t* codes, int length, int count, std::uint8_t flip, int bias,
              std::int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(sum_runs)(codes, length, count, flip, bias, sums);
}

void sum_lines(std::span<const std::int32_t* const> lines, int count, std::int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(sum_lines)(lines, count, sums);
}

const char* target_name() {
  return HWY_DYNAMIC_DISPATCH(target_name)();
}

}  // namespace lutra::tiles
#endif
