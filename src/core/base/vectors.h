#pragma once

// The compiler's vector types, at the width of AVX2 or of NEON, so that one kernel serves x86 and ARM. Operators work
// lane by lane, and a comparison gives -1 or 0 in each. The few steps that have no operator are the functions here.

#include <cstdint>
#include <cstring>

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

// These two wrap around, where the operators would overflow.
HB_VECTORS inline Int8s add(Int8s a, Int8s b) { return as<Int8s>(as<Uint8s>(a) + as<Uint8s>(b)); }
HB_VECTORS inline Int8s subtract(Int8s a, Int8s b) { return as<Int8s>(as<Uint8s>(a) - as<Uint8s>(b)); }

// subtract_saturated() stops at -128 and 127.
// look_up() gives each index's entry in a table of 16, or zero for a negative one. From 16 on, see kIndicesWrap.
// low_halves() and high_halves() take 32 bits of each 64 from two vectors, in some order that is the same for both.
// shuffle_sixteen() copies 16 bytes, of which the ith is from[order[i]].
#ifdef HISTBOOST_X86

constexpr bool kIndicesWrap = true;  // only an index's low four bits count

HB_VECTORS inline Int8s subtract_saturated(Int8s a, Int8s b) {
  return as<Int8s>(_mm256_subs_epi8(as<__m256i>(a), as<__m256i>(b)));
}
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

// a, b, c, d become a, a + b, a + b + c, a + b + c + d, and `total` gains the last of those in every lane.
HB_VECTORS inline Int64s running_sums(Int64s values, Int64s& total) {
  const auto pairs = as<__m256i>(values) + _mm256_slli_si256(as<__m256i>(values), 8);  // a, a + b, c, c + d
  const __m256i halves = _mm256_unpackhi_epi64(pairs, pairs);                          // a + b, a + b, c + d, c + d
  const __m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);
  total += as<Int64s>(halves + swapped);
  return as<Int64s>(pairs + _mm256_blend_epi32(__m256i{}, swapped, 0xf0));
}

#else

constexpr bool kIndicesWrap = false;  // an index of 16 or more gives zero

inline Int8s subtract_saturated(Int8s a, Int8s b) { return as<Int8s>(vqsubq_s8(as<int8x16_t>(a), as<int8x16_t>(b))); }
inline Int8s look_up(const uint8_t* table, Int8s indices) {
  return as<Int8s>(vqtbl1q_u8(vld1q_u8(table), as<uint8x16_t>(indices)));
}
inline Int32s low_halves(Int64s a, Int64s b) { return as<Int32s>(vuzp1q_s32(as<int32x4_t>(a), as<int32x4_t>(b))); }
inline Int32s high_halves(Int64s a, Int64s b) { return as<Int32s>(vuzp2q_s32(as<int32x4_t>(a), as<int32x4_t>(b))); }
inline void shuffle_sixteen(const void* from, const uint8_t* order, void* to) {
  store(vqtbl1q_u8(load<uint8x16_t>(from), vld1q_u8(order)), to);
}

inline Int64s running_sums(Int64s values, Int64s& total) {
  const Int64s sums = values + Int64s{0, values[0]};
  total += sums[1];
  return sums;
}

#endif

#endif

}  // namespace histboost::vec
