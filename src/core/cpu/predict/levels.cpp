#include "core/cpu/predict/levels.h"

#include <algorithm>

namespace histboost::cpu {
namespace {

// One level of a tree, as tables that take a ByteVector of rows down it in a few vector instructions.
//
// The first positions are the leaves of the levels above, where rows stay, and this level's nodes follow. Each row
// looks up its node's test and its children's positions. Only the byte to test cannot be looked up: every byte column
// that the level reads is loaded, and a row keeps its own. So the cost goes by the columns of a level, however many of
// its splits share one.
struct Level {
  // The tables lie end to end, and have an entry for each node. A leaf has a test that no row passes.
  enum Table : uint8_t {
    selectors,   // which of the level's columns to test, plus 128 if missing values go right
    masks,       // as in a ByteTest
    last_lefts,  // likewise
    lefts,       // the next position of the rows that go left; the others' is one higher
    table_count
  };

  uint8_t first_position;
  uint8_t nodes;
  bool has_masks;
  const uint8_t* tables;
  Span<const uint32_t> columns;  // where each starts, in bytes

  size_t entries() const { return round_up(nodes, kSliceEntries); }
  const uint8_t* table(Table which) const { return tables + which * entries(); }
};

// Plain loops cannot look bytes up in vector lanes, so here every row takes every node's test.
void descend_by_nodes(const Level& level, const int8_t* columns, size_t rows, uint8_t* positions) {
  const uint8_t first_position = level.first_position;
  std::array<uint8_t, kBlockRows> before;
  HB_LANES for (size_t i = 0; i < rows; ++i) {
    before[i] = positions[i];
    positions[i] = before[i] < first_position ? before[i] : 0;
  }
  for (uint8_t node = 0; node < level.nodes; ++node) {
    const uint8_t selector = level.table(Level::selectors)[node];
    const ByteTest test{0, selector > INT8_MAX, level.table(Level::masks)[node],
                        static_cast<int8_t>(level.table(Level::last_lefts)[node])};
    const int8_t* column = columns + level.columns[selector & INT8_MAX];
    const uint8_t position = first_position + node;
    const uint8_t left = level.table(Level::lefts)[node];
    HB_LANES for (size_t i = 0; i < rows; ++i) {
      const uint8_t next = left + test.goes_right(column[i]);
      positions[i] |= before[i] == position ? next : 0;
    }
  }
}

}  // namespace

#ifdef HISTBOOST_VECTORS

namespace vectors {

// Each row's byte from the column that it selects, less one if missing values go right.
HB_VECTORS static inline ByteVector select_bytes(const int8_t* columns, Span<const uint32_t> starts,
                                                 const ByteVector& selectors) {
  ByteVector bytes;
  ByteVector wanted;
  HB_EACH_PART(v) bytes.part[v] = load_part(columns + starts[0], v);
  HB_EACH_PART(v) wanted.part[v] = selectors.part[v] & INT8_MAX;
  Int8s number{};
  for (size_t i = 1; i < starts.size(); ++i) {
    number += 1;
    HB_EACH_PART(v) bytes.part[v] = wanted.part[v] == number ? load_part(columns + starts[i], v) : bytes.part[v];
  }
  HB_EACH_PART(v) bytes.part[v] = vec::add(bytes.part[v], selectors.part[v] < 0);
  return bytes;
}

// Most levels have one slice, and are much quicker for the compiler's knowing it.
template <bool kOneSlice>
HB_VECTORS __attribute__((flatten)) static void descend(Level level, const int8_t* columns, size_t rows,
                                                        uint8_t* positions) {
  const size_t entries = kOneSlice ? kSliceEntries : level.entries();
  const Int8s sign = Int8s{} + INT8_MIN;
  const Int8s first = sign ^ static_cast<int8_t>(level.first_position);
  for (size_t row = 0; row < rows; row += sizeof(ByteVector)) {
    ByteVector nodes;  // counted from the level's first, so negative for a row that has stopped
    HB_EACH_PART(v) nodes.part[v] = vec::subtract_saturated(load_part(positions + row, v) ^ sign, first);
    const auto [selectors] = look_up<1>(level.table(Level::selectors), entries, nodes);
    ByteVector bytes = select_bytes(columns + row, level.columns, selectors);
    if (level.has_masks) {
      const auto [masks] = look_up<1>(level.table(Level::masks), entries, nodes);
      HB_EACH_PART(v) bytes.part[v] &= masks.part[v];
    }
    const auto [last_lefts, lefts] = look_up<2>(level.table(Level::last_lefts), entries, nodes);
    HB_EACH_PART(v) {
      const Int8s next = vec::subtract(lefts.part[v], bytes.part[v] > last_lefts.part[v]);
      store_part(positions + row, v, nodes.part[v] < 0 ? load_part(positions + row, v) : next);
    }
  }
}

}  // namespace vectors

#endif

#ifdef HISTBOOST_X86

namespace avx512 {

HB_AVX512 static inline __m512i select(__m512i is_second, __m512i first, __m512i second) {
  return _mm512_ternarylogic_epi32(first, is_second, second, 0xB8);
}

// As with AVX2. Comparisons are scarce, so columns come in fours, among which two bits of a selector choose.
HB_AVX512 static inline ByteVector select_bytes(const int8_t* columns, Span<const uint32_t> starts,
                                                const ByteVector& selectors) {
  ByteVector bytes;
  ByteVector wanted;
  HB_EACH_PART(v) bytes.part[v] = load_part(columns + starts[0], v);
  HB_EACH_PART(v) wanted.part[v] = selectors.part[v] & _mm512_set1_epi8(INT8_MAX);
  const auto take_from = [&](size_t number, size_t v, __m512i candidates) HB_AVX512 {
    const __mmask64 reaches = _mm512_cmpge_epu8_mask(wanted.part[v], _mm512_set1_epi8(static_cast<int8_t>(number)));
    bytes.part[v] = _mm512_mask_mov_epi8(bytes.part[v], reaches, candidates);
  };
  size_t i = 1;
  if (starts.size() >= 4) {
    ByteVector is_odd;
    ByteVector is_late;
    HB_EACH_PART(v) is_odd.part[v] = _mm512_shuffle_epi8(_mm512_set1_epi32(~0x00FF00FF), wanted.part[v]);
    HB_EACH_PART(v) is_late.part[v] = _mm512_shuffle_epi8(_mm512_set1_epi32(~0x0000FFFF), wanted.part[v]);
    for (i = 0; i + 4 <= starts.size(); i += 4) {
      HB_EACH_PART(v) {
        const auto pair = [&](size_t at) HB_AVX512 {
          return select(is_odd.part[v], load_part(columns + starts[at], v), load_part(columns + starts[at + 1], v));
        };
        take_from(i, v, select(is_late.part[v], pair(i), pair(i + 2)));
      }
    }
  }
  for (; i < starts.size(); ++i) {
    HB_EACH_PART(v) take_from(i, v, load_part(columns + starts[i], v));
  }
  HB_EACH_PART(v) {
    const __mmask64 missing_right = _mm512_movepi8_mask(selectors.part[v]);
    bytes.part[v] = _mm512_mask_sub_epi8(bytes.part[v], missing_right, bytes.part[v], _mm512_set1_epi8(1));
  }
  return bytes;
}

HB_AVX512 __attribute__((flatten)) static void descend(Level level, const int8_t* columns, size_t rows,
                                                       uint8_t* positions) {
  const size_t entries = level.entries();
  const __m512i first = _mm512_set1_epi8(static_cast<int8_t>(level.first_position));
  for (size_t row = 0; row < rows; row += sizeof(ByteVector)) {
    ByteVector nodes;
    HB_EACH_PART(v) nodes.part[v] = _mm512_sub_epi8(load_part(positions + row, v), first);
    ByteVector bytes =
        select_bytes(columns + row, level.columns, look_up(level.table(Level::selectors), entries, nodes));
    if (level.has_masks) {
      const ByteVector masks = look_up(level.table(Level::masks), entries, nodes);
      HB_EACH_PART(v) bytes.part[v] &= masks.part[v];
    }
    const ByteVector last_lefts = look_up(level.table(Level::last_lefts), entries, nodes);
    const ByteVector lefts = look_up(level.table(Level::lefts), entries, nodes);
    HB_EACH_PART(v) {
      const __mmask64 goes_right = _mm512_cmpgt_epi8_mask(bytes.part[v], last_lefts.part[v]);
      const __m512i next = _mm512_mask_add_epi8(lefts.part[v], goes_right, lefts.part[v], _mm512_set1_epi8(1));
      const __m512i position = load_part(positions + row, v);
      store_part(positions + row, v, _mm512_mask_mov_epi8(position, _mm512_cmpge_epu8_mask(position, first), next));
    }
  }
}

}  // namespace avx512

#endif

// Moves the rows to their next positions. It works on whole ByteVectors, and any bytes will do to fill the last.
static void descend(const Level& level, const int8_t* columns, size_t rows, uint8_t* positions,
                    [[maybe_unused]] Simd simd) {
#ifdef HISTBOOST_X86
  if (simd == Simd::avx512) return avx512::descend(level, columns, rows, positions);
#endif
#ifdef HISTBOOST_VECTORS
  if (simd == Simd::vectors) {
    const auto kernel = level.nodes <= kSliceEntries ? vectors::descend<true> : vectors::descend<false>;
    return kernel(level, columns, rows, positions);
  }
#endif
  descend_by_nodes(level, columns, rows, positions);
}

void Levels::reserve(size_t nodes) {
  constexpr size_t kTypicalLevels = 8;
  const size_t splits = std::min(nodes / 2, kMaxPositions);
  outlines_.reserve(kTypicalLevels);
  tables_.reserve((kTypicalLevels * kSliceEntries + splits) * Level::table_count + kMaxEntries);
  tables_.resize(kMaxEntries);
  columns_.reserve(splits);
}

void Levels::add(size_t first_position, Span<const LevelNode> level_nodes, Span<uint8_t> selectors, Simd simd) {
  Outline outline{static_cast<uint8_t>(first_position), static_cast<uint8_t>(level_nodes.size()), false, 0};
  const size_t entries = round_up(level_nodes.size(), kSliceEntries);
  const size_t start = tables_.size() - kMaxEntries;
  tables_.resize(tables_.size() + entries * Level::table_count);
  uint8_t* tables = &tables_[start];
  for (size_t i = 0; i < level_nodes.size(); ++i) {
    const auto [test, left, is_split] = level_nodes[i];
    tables[Level::masks * entries + i] = test.mask;
    tables[Level::last_lefts * entries + i] = static_cast<uint8_t>(test.last_left);
    tables[Level::lefts * entries + i] = left;
    if (!is_split) continue;
    uint8_t& selector = selectors[test.column];  // counted from one
    if (selector == 0) {
      columns_.push_back(static_cast<uint32_t>(test.column * kColumnBytes));
      selector = ++outline.columns;
    }
    tables[Level::selectors * entries + i] = static_cast<uint8_t>(selector - 1 + 128 * test.missing_right);
    outline.has_masks |= test.mask != UINT8_MAX;
  }
  for (size_t i = columns_.size() - outline.columns; i < columns_.size(); ++i)
    selectors[columns_[i] / kColumnBytes] = 0;
  for (size_t t = 0; t < Level::table_count; ++t) prepare_table(simd, tables + t * entries, entries);
  outlines_.push_back(outline);
}

void Levels::find_positions(const int8_t* columns, size_t rows, uint8_t* positions, Simd simd) const {
  std::fill_n(positions, round_up(rows, kVectorRows), 0);
  const uint8_t* tables = tables_.data();
  const uint32_t* starts = columns_.data();
  for (const Outline outline : outlines_) {
    const Level level{outline.first_position, outline.nodes, outline.has_masks, tables, {starts, outline.columns}};
    descend(level, columns, rows, positions, simd);
    tables += level.entries() * Level::table_count;
    starts += outline.columns;
  }
}

}  // namespace histboost::cpu
