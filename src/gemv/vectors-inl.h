// Names that the vector code of this folder shares, for each Highway target.

#if defined(LUTRA_GEMV_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LUTRA_GEMV_VECTORS_INL_H
#undef LUTRA_GEMV_VECTORS_INL_H
#else
#define LUTRA_GEMV_VECTORS_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace lutra::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int16_t;
using std::int32_t;
using std::int8_t;
using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

inline constexpr hn::ScalableTag<int32_t> kI32;
inline constexpr hn::ScalableTag<int16_t> kI16;
inline constexpr hn::ScalableTag<uint16_t> kU16;
inline constexpr hn::ScalableTag<int8_t> kI8;
inline constexpr hn::ScalableTag<uint8_t> kU8;
inline constexpr hn::ScalableTag<float> kF32;
using Ints = hn::Vec<decltype(kI32)>;
using Shorts = hn::Vec<decltype(kI16)>;
using Bytes = hn::Vec<decltype(kU8)>;
using Floats = hn::Vec<decltype(kF32)>;
inline constexpr int kLanes = hn::MaxLanes(kI32);
inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;
inline constexpr bool kHasVnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
/// How far ahead of its reads a stream of weights is fetched.
inline constexpr int kPrefetchBytes = 6144;

#define LUTRA_UNROLLED _Pragma("GCC unroll 32")

template <int ByteCount>
HWY_INLINE void prefetch(const uint8_t* bytes) {
  LUTRA_UNROLLED for (int line = 0; line < ByteCount; line += 64) hwy::Prefetch(bytes + line);
}

}  // namespace lutra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
