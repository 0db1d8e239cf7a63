// Included once for each of Highway's targets.
#if defined(LUTRA_KERNELS_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LUTRA_KERNELS_TRANSPOSE_INL_H
#undef LUTRA_KERNELS_TRANSPOSE_INL_H
#else
#define LUTRA_KERNELS_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <array>

HWY_BEFORE_NAMESPACE();
namespace lutra::tiles::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The elements in 128 bits.
template <class D>
inline constexpr int kBlockLanes = 16 / sizeof(hn::TFromD<D>);

/// Block b of the result comes from source b * kBlockLanes.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* const* sources, int offset) {
  if constexpr (hn::MaxLanes(D()) == kBlockLanes<D>) {
    return hn::LoadU(d, sources[0] + offset);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, sources + hn::MaxLanes(half), offset),
                       load_blocks(half, sources, offset));
  }
}

/// Lane j of vector i of the result is sources[j][offset + i]. Shuffles within 128-bit blocks are
/// the cheap ones, so each block is loaded from the source that belongs there.
template <class D>
HWY_INLINE auto load_transposed(D d, const hn::TFromD<D>* const* sources, int offset) {
  constexpr int kCount = kBlockLanes<D>;
  // With braces, GCC makes no constructor, which would lack the instructions that NEON needs.
  std::array<hn::Vec<D>, kCount> vectors{};
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) vectors[i] = load_blocks(d, sources + i, offset);
#pragma GCC unroll 8
  for (int round = 1; round < kCount; round *= 2) {
    const auto before = vectors;
#pragma GCC unroll 16
    for (int i = 0; i < kCount / 2; ++i) {
      vectors[2 * i] = hn::InterleaveLower(d, before[i], before[i + kCount / 2]);
      vectors[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + kCount / 2]);
    }
  }
  return vectors;
}

}  // namespace lutra::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
