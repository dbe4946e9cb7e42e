#pragma once

// The stable partition of a list of rows by one column's bins.

#include <algorithm>
#include <array>

#include "core/base/simd.h"
#include "core/tree/binned_tree.h"

#ifdef HISTBOOST_X86
#include <immintrin.h>
#endif

namespace histboost::cpu {

template <class Cell>
struct RangeTest {
  const Cell* cells;
  Rule rule;

  bool operator()(PageRow row) const { return rule.above(cells[row]); }
};

template <class Cell>
struct SetTest {
  const Cell* cells;
  const uint32_t* set;

  bool operator()(PageRow row) const { return has_bit(set, cells[row]); }
};

// How far a partition has got. The left rows collect in place, behind the rows still to be read.
struct Progress {
  size_t read = 0;
  size_t right = 0;
};

#ifdef HISTBOOST_X86

// For each 8-bit mask, the byte shuffle that moves the chosen 16-bit lanes to the front.
struct Compressions {
  alignas(16) uint8_t shuffles[256][16] = {};

  constexpr Compressions() {
    for (int mask = 0; mask < 256; ++mask) {
      for (int byte = 0, next = 0; byte < 16; ++byte) {
        if (((mask >> (byte / 2)) & 1) != 0) shuffles[mask][next++] = static_cast<uint8_t>(byte);
      }
    }
  }
};

inline constexpr Compressions kCompressions;

HB_AVX2 inline void store_chosen(__m128i rows, unsigned mask, PageRow* out) {
  const __m128i shuffle = _mm_load_si128(reinterpret_cast<const __m128i*>(kCompressions.shuffles[mask]));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm_shuffle_epi8(rows, shuffle));
}

// Eight rows at a time, which takes two stores where one at a time takes sixteen.
template <class Test>
HB_AVX2 Progress partition_eights(Test goes_right, Span<PageRow> rows, PageRow* right_rows) {
  Progress at;
  for (; at.read + 8 <= rows.size(); at.read += 8) {
    const PageRow* next = &rows[at.read];
    unsigned mask = 0;
#pragma GCC unroll 8
    for (int i = 7; i >= 0; --i) mask = 2 * mask + goes_right(next[i]);
    const __m128i eight = _mm_loadu_si128(reinterpret_cast<const __m128i*>(next));
    store_chosen(eight, mask ^ 255, &rows[at.read - at.right]);
    store_chosen(eight, mask, right_rows + at.right);
    at.right += __builtin_popcount(mask);
  }
  return at;
}

#endif

// Returns the number of rows that go left. `right_rows` is scratch for as many as there are rows.
template <class Test>
size_t partition_by([[maybe_unused]] Simd simd, Test goes_right, Span<PageRow> rows, PageRow* right_rows) {
  Progress at;
#ifdef HISTBOOST_X86
  if (simd >= Simd::avx2) at = partition_eights(goes_right, rows, right_rows);
#endif
  for (; at.read < rows.size(); ++at.read) {
    const PageRow row = rows[at.read];
    rows[at.read - at.right] = row;
    right_rows[at.right] = row;
    at.right += goes_right(row);
  }
  std::copy_n(right_rows, at.right, rows.end() - at.right);
  return rows.size() - at.right;
}

}  // namespace histboost::cpu
