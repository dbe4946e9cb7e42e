#pragma once

// Table lookups for many rows at once. A ByteVector holds a byte a row in several vector registers, which share the
// cost of a loop and hide each other's latency.

#include <array>
#include <cstdint>

#include "core/base/host_device.h"
#include "core/base/simd.h"

#ifdef HISTBOOST_X86
#include <immintrin.h>
#endif

namespace histboost::cpu {

constexpr size_t kVectorParts = 4;
constexpr size_t kVectorRows = kVectorParts * 64;  // with the widest vectors

constexpr size_t kMaxEntries = 128;   // of a table
constexpr size_t kSliceEntries = 16;  // a table's length is a multiple of this

// AVX2 looks up only a slice at once. It reads the low four bits of an index, and gives zero for a negative one. So
// each slice is kept as its exclusive or with the one before. The index falls by 16 from slice to slice, and the
// exclusive or of all that it finds is its own entry.
inline void prepare_table(Simd simd, uint8_t* table, size_t entries) {
  if (simd != Simd::avx2) return;
  for (uint8_t* slice = table + entries - kSliceEntries; slice != table; slice -= kSliceEntries) {
    const uint8_t* before = slice - kSliceEntries;
    HB_LANES for (size_t i = 0; i < kSliceEntries; ++i) slice[i] ^= before[i];
  }
}

#ifdef HISTBOOST_X86

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `v`
#define HB_EACH_PART(v) HB_UNROLL for (size_t v = 0; v < kVectorParts; ++v)

namespace avx2 {

struct ByteVector {
  __m256i part[kVectorParts];
};

HB_AVX2 inline __m256i load_part(const void* vector, size_t v) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(vector) + v);
}

HB_AVX2 inline void store_part(void* vector, size_t v, __m256i part) {
  _mm256_storeu_si256(static_cast<__m256i*>(vector) + v, part);
}

// Reads kTables tables that lie end to end.
template <size_t kTables>
HB_AVX2 inline std::array<ByteVector, kTables> look_up(const uint8_t* tables, size_t entries, ByteVector indices) {
  std::array<ByteVector, kTables> found{};
  const uint8_t* end = tables + entries;
  do {
    HB_UNROLL for (size_t t = 0; t < kTables; ++t) {
      const __m128i slice = _mm_loadu_si128(reinterpret_cast<const __m128i*>(tables + t * entries));
      HB_EACH_PART(v) found[t].part[v] ^= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(slice), indices.part[v]);
    }
    HB_EACH_PART(v) indices.part[v] = _mm256_sub_epi8(indices.part[v], _mm256_set1_epi8(kSliceEntries));
  } while ((tables += kSliceEntries) != end);
  return found;
}

}  // namespace avx2

namespace avx512 {

struct ByteVector {
  __m512i part[kVectorParts];
};

HB_AVX512 inline __m512i load_part(const void* vector, size_t v) {
  return _mm512_loadu_si512(static_cast<const __m512i*>(vector) + v);
}

HB_AVX512 inline void store_part(void* vector, size_t v, __m512i part) {
  _mm512_storeu_si512(static_cast<__m512i*>(vector) + v, part);
}

// It reads whole vectors, so the memory after a table must be readable, up to kMaxEntries.
HB_AVX512 inline ByteVector look_up(const uint8_t* table, size_t entries, const ByteVector& indices) {
  ByteVector found;
  const __m512i low = load_part(table, 0);
  if (entries <= sizeof(low)) {
    // The form without a mask draws a false warning from GCC 12.
    HB_EACH_PART(v) found.part[v] = _mm512_maskz_permutexvar_epi8(~__mmask64{0}, indices.part[v], low);
  } else {
    HB_EACH_PART(v) found.part[v] = _mm512_permutex2var_epi8(low, indices.part[v], load_part(table, 1));
  }
  return found;
}

}  // namespace avx512

#endif

}  // namespace histboost::cpu
