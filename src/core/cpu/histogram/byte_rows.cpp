#include "core/cpu/histogram/byte_rows.h"

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

#ifdef HISTBOOST_VECTORS

// With up to this many cells, missing the cache now and then costs less than a second pass would.
constexpr size_t kMostInOnePass = 20;

// How many cells the first pass over a row of `cells` adds.
constexpr size_t first_pass(size_t cells) { return cells <= kMostInOnePass ? cells : HalfRow::kCells; }

// The sources of rows. Each gives the first pass's cells of its `i`th row, which has `kCells`, and can give one past
// the last. Any other cells are left in the `list`.
template <size_t kCells>
using RowFor = RowCells<(first_pass(kCells) + 7) / 8>;

// A tile's rows as they are.
struct WholeRows {
  DenseRows from;
  HalfRow* list;

  template <size_t kCells>
  HB_VECTORS RowFor<kCells> take(size_t i) const {
    DenseRows some = from;
    some.row_bytes = Tile::bytes_for(kCells);  // as a constant
    some.prefetch_after(i);
    const size_t row = some.rows.data()[i];
    const uint8_t* cells = some.cells + row * some.row_bytes;
    RowFor<kCells> own{{}, some.gradients[row]};
    HB_UNROLL for (size_t k = 0; k < own.words.size(); ++k) own.words[k] = vec::load<uint64_t>(cells + 8 * k);
    if (kCells > kMostInOnePass) {
      std::memcpy(&list[i].words, cells + HalfRow::kCells, HalfRow::kCells);
      list[i].gradient = own.gradient;
    }
    return own;
  }
};

// The same for a tree that has drawn only some of the bundles, whose cells are first moved together.
struct DrawnRows {
  DenseRows from;
  HalfRow* list;
  std::array<vec::Sixteen, 2> orders;  // which cells make each half

  template <size_t kCells>
  HB_VECTORS RowFor<kCells> take(size_t i) const {
    from.prefetch_after(i);
    const size_t row = from.rows.data()[i];
    const uint8_t* cells = from.cells + row * from.row_bytes;
    const auto low = vec::load<vec::Sixteen>(cells);
    const auto high = vec::load<vec::Sixteen>(cells + (from.row_bytes & Tile::kRowBytes) / 2);
    const std::array halves{vec::pick(low, high, orders[0]), vec::pick(low, high, orders[1])};
    RowFor<kCells> own{{}, from.gradients[row]};
    HB_UNROLL for (size_t k = 0; k < own.words.size(); ++k) own.words[k] = vec::words_of(halves[k / 2])[k % 2];
    if (kCells > kMostInOnePass) {
      vec::store(halves[1], &list[i].words);
      list[i].gradient = own.gradient;
    }
    return own;
  }
};

struct ListedRows {
  const HalfRow* list;

  template <size_t kCells>
  HB_VECTORS HalfRow take(size_t i) const {
    return list[i];
  }
};

// Cells are taken apart in registers, and are read a row early. Many virtual machines let no load pass a store whose
// address is not yet known, and an addition's address comes from its cell.
template <size_t kCells, class Source>
HB_VECTORS __attribute__((flatten)) void add_rows(const Source& given, size_t count, PackedBins* counters) {
  constexpr size_t kAdded = first_pass(kCells);
  const Source source = given;  // a copy that the additions cannot alias
  auto next = source.template take<kCells>(0);
  for (size_t i = 1; i <= count; ++i) {
    const auto row = std::exchange(next, source.template take<kCells>(i));
#pragma GCC unroll 20
    for (size_t cell = 0; cell < kAdded; ++cell) {
      counters[cell][(row.words[cell / 8] >> 8 * (cell % 8)) & 255] += row.gradient;
    }
  }
}

// There is a kernel for each number of cells, up to that of the indices. The last serves for any more.
template <class Source, size_t... kIndices>
void add_pass(const Source& source, size_t cells, size_t count, PackedBins* counters,
              std::index_sequence<kIndices...> /*indices*/) {
  static constexpr std::array kKernels{add_rows<kIndices + 1, Source>...};
  kKernels[std::min(cells, kKernels.size()) - 1](source, count, counters);
}

void add_in_passes(DenseRows rows, const ActiveTile& active, PackedBins* counters, HalfRow* list) {
  constexpr size_t kHalf = HalfRow::kCells;
  constexpr std::make_index_sequence<kMostInOnePass + 1> kFirstPasses;
  const size_t cells = active.bundles.size();
  const size_t count = rows.rows.size();
  if (cells == active.tile->bundles.size()) {
    add_pass(WholeRows{rows, list}, cells, count, counters, kFirstPasses);
  } else {
    DrawnRows drawn{rows, list, {}};
    for (size_t i = 0; i < cells; ++i) drawn.orders[i / kHalf][i % kHalf] = active.bundles[i];
    add_pass(drawn, cells, count, counters, kFirstPasses);
  }
  if (cells > kMostInOnePass) {
    add_pass(ListedRows{list}, cells - kHalf, count, counters + kHalf, std::make_index_sequence<kHalf>());
  }
}

#endif

}  // namespace

void add_byte_rows([[maybe_unused]] Simd simd, DenseRows rows, const ActiveTile& active, PackedBins* counters,
                   [[maybe_unused]] HalfRow* list) {
  if (rows.rows.empty()) return;
  rows.prefetch_first();
#ifdef HISTBOOST_VECTORS
  if (simd >= Simd::vectors) return add_in_passes(rows, active, counters, list);
#endif
  const Span<const uint8_t> bundles = active.bundles;
  for (size_t i = 0; i < rows.rows.size(); ++i) {
    rows.prefetch_after(i);
    const uint8_t* cells = rows.cells + rows.rows[i] * rows.row_bytes;
    const PackedPair gradient = rows.gradients[rows.rows[i]];
#pragma GCC unroll 4
    for (size_t k = 0; k < bundles.size(); ++k) counters[k][cells[bundles[k]]] += gradient;
  }
}

}  // namespace histboost::cpu
