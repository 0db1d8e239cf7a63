// The multiply-add kernel: codes unpack to bytes, four to a row's lane, and meet broadcast quads
// of activations.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemv/dot_kernel.cpp"
#include <hwy/foreach_target.h>  // Must precede the next.

#include "gemv/strip-inl.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {
namespace {

/// x86 without VNNI multiplies bytes into 16-bit lanes, where narrow codes add up for long.
constexpr bool kSumsIn16Bits = HWY_ARCH_X86 && !kHasVnni;

struct DotSlice : SliceScales {
  int32_t quads[kQuadsInSlice];
  /// What each group's sum starts from, to take the zero point off: in the kernel's SumForm.
  int32_t starts[2];
};

/// A lone column has no use for unpacked codes but once, and needs more rows in flight.
template <int Format, bool Lone>
class DotSums {
 public:
  static constexpr CodeFormat kFormat = kCodeFormats[Format];
  static constexpr int kGroups = kSlice / kFormat.group;
  static constexpr int kQuads = kFormat.group / 4;
  static constexpr int kLargestCode = (1 << kFormat.bits) - 1;
  static constexpr int kLargestTerm =
      (kFormat.has_offsets ? kLargestCode : kFormat.zero()) * kLargestActivation;
  static constexpr SumForm kForm = [] {
    if (kSumsIn16Bits && kFormat.group / 2 * kLargestTerm <= INT16_MAX) return SumForm::kTwoHalves;
    return kFormat.group * kLargestTerm <= INT16_MAX ? SumForm::kFitsLowHalf : SumForm::kWide;
  }();
  static constexpr int kVectors = kRegisters / (Lone ? 8 : 16);
  static constexpr int kColumnsAtOnce = 2;
  static constexpr int kMaxColumns = kMaxChunkColumns;

  using Slice = DotSlice;

  static HWY_INLINE void prepare(const int8_t* codes, const HalfSums* sums, Slice& slice) {
    std::memcpy(slice.quads, codes, kSlice);
    constexpr int kLess = -kFormat.zero();
    for (int g = 0; g < kGroups; ++g) {
      slice.starts[g] =
          kForm == SumForm::kTwoHalves
              ? std::bit_cast<int32_t>(HalfSums(kLess * sums[g].low, kLess * sums[g].high))
              : kLess * sums[g].total();
    }
  }

  explicit HWY_INLINE DotSums(const uint8_t* words) : words_(words) {
    LUTRA_UNROLLED for (int i = 0; i < kQuadsInSlice * kVectors * kParts && !Lone; ++i) {
      codes_[i] = unpack(i / kParts / kVectors, i / kParts % kVectors, i % kParts);
    }
  }

  template <int Count>
  HWY_INLINE void sum(const Slice* inputs, int g, Ints (&sums)[Count][kVectors]) const {
    LUTRA_UNROLLED for (int c = 0; c < Count; ++c) {
      LUTRA_UNROLLED for (Ints& sum : sums[c]) {
        sum = kFormat.has_offsets ? hn::Zero(kI32) : hn::Set(kI32, inputs[c].starts[g]);
      }
    }
    LUTRA_UNROLLED for (int first = g * kQuads; first < (g + 1) * kQuads; first += kRun) {
      if constexpr (kSumsIn16Bits && kForm != SumForm::kTwoHalves) {
        add_widened_run(inputs, first, sums);
      } else {
        add_run<1>(inputs, first, &sums);
      }
    }
  }

 private:
  /// Whole bytes would overflow 16 bits at once, so they go as two nibbles.
  static constexpr int kParts = kSumsIn16Bits && kFormat.bits == 8 ? 2 : 1;
  /// Quads whose products add up before they are widened.
  static constexpr int kRun = !kSumsIn16Bits || kForm == SumForm::kTwoHalves || kParts == 2
                                  ? kQuads
                                  : INT16_MAX / (2 * kLargestCode * kLargestActivation);

  HWY_INLINE Bytes unpack(int quad, int v, int part) const {
    Bytes codes = hn::Zero(kU8);
    constexpr std::array kPlanes = planes_of(kFormat.bits);
    LUTRA_UNROLLED for (const Plane plane : kPlanes) {
      if (plane.width == 0) continue;
      const uint8_t* place = words_ + plane.word_of(quad) * StripLayout::kWord + 4 * v * kLanes;
      const Bytes word = hn::Load(kU8, place);
      if (kParts == 2) return part == 0 ? hn::And(word, hn::Set(kU8, 15)) : hn::ShiftRight<4>(word);
      if (plane.width == 8) return word;
      const int up = plane.shift - plane.bit_of(quad);
      const auto moved = up >= 0 ? hn::ShiftLeftSame(hn::BitCast(kU16, word), up)
                                 : hn::ShiftRightSame(hn::BitCast(kU16, word), -up);
      const Bytes mask = hn::Set(kU8, static_cast<uint8_t>(plane.mask() << plane.shift));
      codes = plane.shift == 0 ? hn::And(hn::BitCast(kU8, moved), mask)
                               : hn::OrAnd(codes, hn::BitCast(kU8, moved), mask);
    }
    return codes;
  }

  template <int Parts, int Count>
  HWY_INLINE void add_run(const Slice* inputs, int first, Ints (*sums)[Count][kVectors]) const {
    LUTRA_UNROLLED for (int quad = first; quad < first + kRun; ++quad) {
      LUTRA_UNROLLED for (int c = 0; c < Count; ++c) {
        const auto input = hn::BitCast(kI8, hn::Set(kI32, inputs[c].quads[quad]));
        LUTRA_UNROLLED for (int i = 0; i < kVectors * Parts; ++i) {
          const Bytes codes =
              Lone ? unpack(quad, i / Parts, i % Parts) : codes_[quad * kVectors * Parts + i];
          Ints& sum = sums[i % Parts][c][i / Parts];
          if constexpr (kSumsIn16Bits) {
            sum = hn::BitCast(kI32, hn::Add(hn::BitCast(kI16, sum),
                                            hn::SatWidenMulPairwiseAdd(kI16, codes, input)));
          } else {
            sum = hn::SumOfMulQuadAccumulate(kI32, codes, input, sum);
          }
        }
      }
    }
  }

  template <int Count>
  HWY_INLINE void add_widened_run(const Slice* inputs, int first,
                                  Ints (&sums)[Count][kVectors]) const {
    Ints runs[kParts][Count][kVectors];
    LUTRA_UNROLLED for (int i = 0; i < kParts * Count * kVectors; ++i) {
      runs[i % kParts][i / kParts % Count][i / kParts / Count] = hn::Zero(kI32);
    }
    add_run<kParts>(inputs, first, runs);
    LUTRA_UNROLLED for (int i = 0; i < kParts * Count * kVectors; ++i) {
      const int part = i % kParts;
      const int c = i / kParts % Count;
      const int v = i / kParts / Count;
      sums[c][v] =
          hn::Add(sums[c][v], add_halves(hn::BitCast(kI16, runs[part][c][v]), 1 << 4 * part));
    }
  }

  const uint8_t* words_;
  /// [quad][vector][part]
  Bytes codes_[kQuadsInSlice * kVectors * kParts];
};

CodeKernel dot_kernel(const CodeFormat& format) {
  return kernel_for(format, []<int Format>() {
    return make_kernel<DotSums<Format, false>, DotSums<Format, true>>();
  });
}

const char* target_name() {
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace lutra {

HWY_EXPORT(dot_kernel);
HWY_EXPORT(target_name);

CodeKernel dot_kernel(const CodeFormat& format) {
  return HWY_DYNAMIC_DISPATCH(dot_kernel)(format);
}

const char* gemv_target() {
  return HWY_DYNAMIC_DISPATCH(target_name)();
}

}  // namespace lutra
#endif
