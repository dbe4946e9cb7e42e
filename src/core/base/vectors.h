#pragma once

// The compiler's vector types, at the width of AVX2 or of NEON, so that one kernel serves x86 and ARM. Operators work
// lane by lane, and a comparison gives -1 or 0 in each. The few steps that have no operator are the functions here.

#include <array>
#include <cstdint>
#include <cstring>

#include "core/base/host_device.h"
#include "core/base/simd.h"

#if defined(HISTBOOST_X86)
#include <immintrin.h>
#elif defined(HISTBOOST_NEON)
#include <arm_neon.h>
#endif

namespace histboost::vec {

#ifdef HISTBOOST_X86
constexpr size_t kBytes = 32;
#else
constexpr size_t kBytes = 16;
#endif

using Int8s = int8_t __attribute__((vector_size(kBytes)));
using Uint8s = uint8_t __attribute__((vector_size(kBytes)));
using Int32s = int32_t __attribute__((vector_size(kBytes)));
using Int64s = int64_t __attribute__((vector_size(kBytes)));
using Floats = float __attribute__((vector_size(kBytes)));
using Doubles = double __attribute__((vector_size(kBytes)));
using Sixteen = uint8_t __attribute__((vector_size(16)));

template <class T>
constexpr size_t kLanes = kBytes / sizeof(T);

#ifdef HISTBOOST_VECTORS

template <class Vector>
HB_VECTORS inline Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
HB_VECTORS inline void store(Vector vector, void* to) {
  std::memcpy(to, &vector, sizeof vector);
}

// The same bits in other lanes.
template <class To, class From>
HB_VECTORS inline To as(From from) {
  return reinterpret_cast<To>(from);
}

template <class Vector>
HB_VECTORS inline Vector max(Vector a, Vector b) {
  return a > b ? a : b;
}

HB_VECTORS inline std::array<uint64_t, 2> words_of(Sixteen bytes) {
  using Words = uint64_t __attribute__((vector_size(16)));
  return {as<Words>(bytes)[0], as<Words>(bytes)[1]};
}

// look_up() gives each index's entry in a table of 16.
// low_halves() and high_halves() take 32 bits of each 64 from two vectors, in some order that is the same for both.
// shuffle_sixteen() copies 16 bytes, of which the ith is from[order[i]].
// pick() does the same for the 32 bytes of `low` and `high`.
// join() makes a vector of its parts.
// true_lanes() has a bit for each lane of a comparison, with the first lane's lowest.
// to_floats() rounds the lanes of two vectors, and top_lane() is the largest of one's.
// rough_inverse() is within one part in 2,048, and differs between processors.
#ifdef HISTBOOST_X86

HB_VECTORS inline Int8s look_up(const uint8_t* table, Int8s indices) {
  return as<Int8s>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)), as<__m256i>(indices)));
}
HB_VECTORS inline Int32s low_halves(Int64s a, Int64s b) {
  return as<Int32s>(_mm256_shuffle_ps(as<__m256>(a), as<__m256>(b), 0x88));
}
HB_VECTORS inline Int32s high_halves(Int64s a, Int64s b) {
  return as<Int32s>(_mm256_shuffle_ps(as<__m256>(a), as<__m256>(b), 0xdd));
}
HB_VECTORS inline void shuffle_sixteen(const void* from, const uint8_t* order, void* to) {
  store(_mm_shuffle_epi8(load<__m128i>(from), load<__m128i>(order)), to);
}
HB_VECTORS inline Sixteen pick(Sixteen low, Sixteen high, Sixteen order) {
  // An index with its top bit set gives zero.
  return as<Sixteen>(_mm_shuffle_epi8(as<__m128i>(low), as<__m128i>(order + 112)) |
                     _mm_shuffle_epi8(as<__m128i>(high), as<__m128i>(order - 16)));
}
HB_VECTORS inline Uint8s join(std::array<Sixteen, 2> parts) {
  return as<Uint8s>(_mm256_set_m128i(as<__m128i>(parts[1]), as<__m128i>(parts[0])));
}
HB_VECTORS inline uint32_t true_lanes(Int8s lanes) { return _mm256_movemask_epi8(as<__m256i>(lanes)); }
HB_VECTORS inline Floats to_floats(Doubles a, Doubles b) {
  return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
HB_VECTORS inline float top_lane(Floats lanes) {
  const __m128 four = _mm_max_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
  const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
  return _mm_max_ss(two, _mm_movehdup_ps(two))[0];
}
HB_VECTORS inline Floats rough_inverse(Floats lanes) { return _mm256_rcp_ps(lanes); }

#else

inline Int8s look_up(const uint8_t* table, Int8s indices) {
  return as<Int8s>(vqtbl1q_u8(vld1q_u8(table), as<uint8x16_t>(indices)));
}
inline Int32s low_halves(Int64s a, Int64s b) { return as<Int32s>(vuzp1q_s32(as<int32x4_t>(a), as<int32x4_t>(b))); }
inline Int32s high_halves(Int64s a, Int64s b) { return as<Int32s>(vuzp2q_s32(as<int32x4_t>(a), as<int32x4_t>(b))); }
inline void shuffle_sixteen(const void* from, const uint8_t* order, void* to) {
  store(vqtbl1q_u8(load<uint8x16_t>(from), vld1q_u8(order)), to);
}
inline Sixteen pick(Sixteen low, Sixteen high, Sixteen order) {
  return as<Sixteen>(vqtbl2q_u8({{as<uint8x16_t>(low), as<uint8x16_t>(high)}}, as<uint8x16_t>(order)));
}
inline Uint8s join(std::array<Sixteen, 1> parts) { return parts[0]; }
inline uint32_t true_lanes(Int8s lanes) {
  const auto bits =
      as<uint8x16_t>(as<Uint8s>(lanes) & Uint8s{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}
inline Floats to_floats(Doubles a, Doubles b) {
  return as<Floats>(vcvt_high_f32_f64(vcvt_f32_f64(as<float64x2_t>(a)), as<float64x2_t>(b)));
}
inline float top_lane(Floats lanes) { return vmaxvq_f32(as<float32x4_t>(lanes)); }
inline Floats rough_inverse(Floats lanes) { return 1 / lanes; }

#endif

// The bytes at a vector's worth of places.
HB_VECTORS inline Uint8s gather(const uint8_t* from, const uint16_t* places) {
  std::array<Sixteen, kBytes / 16> parts;
  HB_UNROLL for (size_t part = 0; part < kBytes / 16; ++part) {
    Sixteen bytes{};
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; ++i) bytes[i] = from[places[16 * part + i]];
    parts[part] = bytes;
  }
  return join(parts);
}

#endif

}  // namespace histboost::vec
