#pragma once

// Table lookups for many rows at once. A ByteVector holds a byte a row in several vector registers, which share the
// cost of a loop and hide each other's latency.

#include <array>
#include <cstdint>

#include "core/base/host_device.h"
#include "core/base/vectors.h"

namespace histboost::cpu {

constexpr size_t kVectorParts = 4;
constexpr size_t kVectorRows = kVectorParts * 64;  // with the widest vectors

constexpr size_t kMaxEntries = 128;   // of a table
constexpr size_t kSliceEntries = 16;  // a table's length is a multiple of this

// AVX2 and NEON look up a slice at once. The index falls by 16 from slice to slice, and its entry is the exclusive or
// of all that it finds. With NEON it finds something only in its own slice. With AVX2 it does in the earlier ones too,
// so there each slice is kept as its exclusive or with the one before, and they cancel.
inline void prepare_table([[maybe_unused]] Simd simd, [[maybe_unused]] uint8_t* table,
                          [[maybe_unused]] size_t entries) {
#ifdef HISTBOOST_VECTORS
  if (simd != Simd::vectors || !vec::kIndicesWrap) return;
  for (uint8_t* slice = table + entries - kSliceEntries; slice != table; slice -= kSliceEntries) {
    const uint8_t* before = slice - kSliceEntries;
    HB_LANES for (size_t i = 0; i < kSliceEntries; ++i) slice[i] ^= before[i];
  }
#endif
}

#ifdef HISTBOOST_VECTORS

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `v`
#define HB_EACH_PART(v) HB_UNROLL for (size_t v = 0; v < kVectorParts; ++v)

namespace vectors {

using vec::Int8s;

struct ByteVector {
  Int8s part[kVectorParts];
};

HB_VECTORS inline Int8s load_part(const void* vector, size_t v) {
  return vec::load<Int8s>(static_cast<const int8_t*>(vector) + v * vec::kBytes);
}

HB_VECTORS inline void store_part(void* vector, size_t v, Int8s part) {
  vec::store(part, static_cast<int8_t*>(vector) + v * vec::kBytes);
}

// Reads kTables tables that lie end to end.
template <size_t kTables>
HB_VECTORS inline std::array<ByteVector, kTables> look_up(const uint8_t* tables, size_t entries, ByteVector indices) {
  std::array<ByteVector, kTables> found{};
  const uint8_t* end = tables + entries;
  do {
    HB_UNROLL for (size_t t = 0; t < kTables; ++t) {
      HB_EACH_PART(v) found[t].part[v] ^= vec::look_up(tables + t * entries, indices.part[v]);
    }
    HB_EACH_PART(v) indices.part[v] = vec::subtract(indices.part[v], Int8s{} + int8_t{kSliceEntries});
  } while ((tables += kSliceEntries) != end);
  return found;
}

}  // namespace vectors

#endif

#ifdef HISTBOOST_X86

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
