#include "core/cpu/level.h"

namespace histboost::cpu {
namespace {

// Plain loops cannot look bytes up in vector lanes, so here every row takes every node's test.
void descend_by_nodes(const Level& level, const int8_t* lines, size_t rows, uint8_t* places) {
  const uint8_t first_place = level.first_place;
  std::array<uint8_t, kLineRows> before;
  HB_LANES for (size_t i = 0; i < rows; ++i) {
    before[i] = places[i];
    places[i] = before[i] < first_place ? before[i] : 0;
  }
  for (uint8_t node = 0; node < level.nodes; ++node) {
    const uint8_t pick = level.table(Level::picks)[node];
    const ByteTest test{0, pick > INT8_MAX, level.table(Level::masks)[node],
                        static_cast<int8_t>(level.table(Level::last_lefts)[node])};
    const int8_t* line = lines + level.lines[pick & INT8_MAX];
    const uint8_t place = first_place + node;
    const uint8_t left = level.table(Level::lefts)[node];
    HB_LANES for (size_t i = 0; i < rows; ++i) {
      const uint8_t next = left + test.goes_right(line[i]);
      places[i] |= before[i] == place ? next : 0;
    }
  }
}

}  // namespace

#ifdef HISTBOOST_X86

namespace avx2 {

// Each row's byte from the line that it picks, less one if missing values go right.
HB_AVX2 static inline Strip pick_bytes(const int8_t* lines, Span<const uint32_t> starts, const Strip& picks) {
  Strip bytes;
  Strip wanted;
  HB_EACH_PART(v) bytes.part[v] = load_part(lines + starts[0], v);
  HB_EACH_PART(v) wanted.part[v] = picks.part[v] & _mm256_set1_epi8(INT8_MAX);
  __m256i number = _mm256_setzero_si256();
  for (size_t i = 1; i < starts.size(); ++i) {
    number = _mm256_add_epi8(number, _mm256_set1_epi8(1));
    HB_EACH_PART(v) {
      const __m256i is_own = _mm256_cmpeq_epi8(wanted.part[v], number);
      bytes.part[v] = _mm256_blendv_epi8(bytes.part[v], load_part(lines + starts[i], v), is_own);
    }
  }
  HB_EACH_PART(v) bytes.part[v] = _mm256_add_epi8(bytes.part[v], _mm256_cmpgt_epi8(__m256i{}, picks.part[v]));
  return bytes;
}

// Most levels have one slice, and are much quicker for the compiler's knowing it.
template <bool kOneSlice>
HB_AVX2 __attribute__((flatten)) static void descend(Level level, const int8_t* lines, size_t rows, uint8_t* places) {
  const size_t entries = kOneSlice ? kSliceEntries : level.entries();
  const __m256i sign = _mm256_set1_epi8(INT8_MIN);
  const __m256i first = _mm256_set1_epi8(static_cast<int8_t>(level.first_place)) ^ sign;
  for (size_t row = 0; row < rows; row += sizeof(Strip)) {
    Strip nodes;  // counted from the level's first, so negative for a row that has stopped
    HB_EACH_PART(v) nodes.part[v] = _mm256_subs_epi8(load_part(places + row, v) ^ sign, first);
    const auto [picks] = look_up<1>(level.table(Level::picks), entries, nodes);
    Strip bytes = pick_bytes(lines + row, level.lines, picks);
    if (level.has_masks) {
      const auto [masks] = look_up<1>(level.table(Level::masks), entries, nodes);
      HB_EACH_PART(v) bytes.part[v] &= masks.part[v];
    }
    const auto [last_lefts, lefts] = look_up<2>(level.table(Level::last_lefts), entries, nodes);
    HB_EACH_PART(v) {
      const __m256i next = _mm256_sub_epi8(lefts.part[v], _mm256_cmpgt_epi8(bytes.part[v], last_lefts.part[v]));
      store_part(places + row, v, _mm256_blendv_epi8(next, load_part(places + row, v), nodes.part[v]));
    }
  }
}

}  // namespace avx2

namespace avx512 {

HB_AVX512 static inline __m512i select(__m512i is_second, __m512i first, __m512i second) {
  return _mm512_ternarylogic_epi32(first, is_second, second, 0xB8);
}

// As with AVX2. Comparisons are the scarce instruction, so lines come in fours, among which two bits of a pick choose.
HB_AVX512 static inline Strip pick_bytes(const int8_t* lines, Span<const uint32_t> starts, const Strip& picks) {
  Strip bytes;
  Strip wanted;
  HB_EACH_PART(v) bytes.part[v] = load_part(lines + starts[0], v);
  HB_EACH_PART(v) wanted.part[v] = picks.part[v] & _mm512_set1_epi8(INT8_MAX);
  const auto take_from = [&](size_t number, size_t v, __m512i candidates) HB_AVX512 {
    const __mmask64 reaches = _mm512_cmpge_epu8_mask(wanted.part[v], _mm512_set1_epi8(static_cast<int8_t>(number)));
    bytes.part[v] = _mm512_mask_mov_epi8(bytes.part[v], reaches, candidates);
  };
  size_t i = 1;
  if (starts.size() >= 4) {
    Strip is_odd;
    Strip is_late;
    HB_EACH_PART(v) is_odd.part[v] = _mm512_shuffle_epi8(_mm512_set1_epi32(~0x00FF00FF), wanted.part[v]);
    HB_EACH_PART(v) is_late.part[v] = _mm512_shuffle_epi8(_mm512_set1_epi32(~0x0000FFFF), wanted.part[v]);
    for (i = 0; i + 4 <= starts.size(); i += 4) {
      HB_EACH_PART(v) {
        const auto pair = [&](size_t at) HB_AVX512 {
          return select(is_odd.part[v], load_part(lines + starts[at], v), load_part(lines + starts[at + 1], v));
        };
        take_from(i, v, select(is_late.part[v], pair(i), pair(i + 2)));
      }
    }
  }
  for (; i < starts.size(); ++i) {
    HB_EACH_PART(v) take_from(i, v, load_part(lines + starts[i], v));
  }
  HB_EACH_PART(v) {
    const __mmask64 missing_right = _mm512_movepi8_mask(picks.part[v]);
    bytes.part[v] = _mm512_mask_sub_epi8(bytes.part[v], missing_right, bytes.part[v], _mm512_set1_epi8(1));
  }
  return bytes;
}

HB_AVX512 __attribute__((flatten)) static void descend(Level level, const int8_t* lines, size_t rows, uint8_t* places) {
  const size_t entries = level.entries();
  const __m512i first = _mm512_set1_epi8(static_cast<int8_t>(level.first_place));
  for (size_t row = 0; row < rows; row += sizeof(Strip)) {
    Strip nodes;
    HB_EACH_PART(v) nodes.part[v] = _mm512_sub_epi8(load_part(places + row, v), first);
    Strip bytes = pick_bytes(lines + row, level.lines, look_up(level.table(Level::picks), entries, nodes));
    if (level.has_masks) {
      const Strip masks = look_up(level.table(Level::masks), entries, nodes);
      HB_EACH_PART(v) bytes.part[v] &= masks.part[v];
    }
    const Strip last_lefts = look_up(level.table(Level::last_lefts), entries, nodes);
    const Strip lefts = look_up(level.table(Level::lefts), entries, nodes);
    HB_EACH_PART(v) {
      const __mmask64 goes_right = _mm512_cmpgt_epi8_mask(bytes.part[v], last_lefts.part[v]);
      const __m512i next = _mm512_mask_add_epi8(lefts.part[v], goes_right, lefts.part[v], _mm512_set1_epi8(1));
      const __m512i place = load_part(places + row, v);
      store_part(places + row, v, _mm512_mask_mov_epi8(place, _mm512_cmpge_epu8_mask(place, first), next));
    }
  }
}

}  // namespace avx512

#endif

void descend(const Level& level, const int8_t* lines, size_t rows, uint8_t* places, [[maybe_unused]] Simd simd) {
#ifdef HISTBOOST_X86
  if (simd == Simd::avx512) return avx512::descend(level, lines, rows, places);
  if (simd == Simd::avx2) {
    return (level.nodes <= kSliceEntries ? avx2::descend<true> : avx2::descend<false>)(level, lines, rows, places);
  }
#endif
  descend_by_nodes(level, lines, rows, places);
}

}  // namespace histboost::cpu
