#include "core/cpu/histogram/byte_rows.h"

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

#ifdef HISTBOOST_VECTORS

// The sources of half rows. Each gives its `i`th with at least `kCells` cells, and can give one past the last.

// A tile's rows as they are. With a `list`, their other cells are left there.
struct WholeRows {
  DenseRows from;
  HalfRow* list;

  template <size_t kCells>
  HB_VECTORS HalfRow take(size_t i) const {
    DenseRows some = from;
    if (kCells < HalfRow::kCells) some.row_bytes = Tile::bytes_for(kCells);  // as a constant
    some.prefetch_after(i);
    const size_t row = some.rows.data()[i];
    const uint8_t* cells = some.cells + row * some.row_bytes;
    const HalfRow half{{vec::load<uint64_t>(cells), vec::load<uint64_t>(cells + 8)}, some.gradients[row]};
    if (kCells == HalfRow::kCells && list != nullptr) {
      std::memcpy(&list[i].words, cells + kCells, HalfRow::kCells);
      list[i].gradient = half.gradient;
    }
    return half;
  }
};

// The same for a tree that has drawn only some of the bundles, whose cells are first moved together.
struct DrawnRows {
  DenseRows from;
  HalfRow* list;
  std::array<vec::Sixteen, 2> orders;  // which cells each pass takes

  template <size_t kCells>
  HB_VECTORS HalfRow take(size_t i) const {
    from.prefetch_after(i);
    const size_t row = from.rows.data()[i];
    const uint8_t* cells = from.cells + row * from.row_bytes;
    const auto low = vec::load<vec::Sixteen>(cells);
    const auto high = vec::load<vec::Sixteen>(cells + (from.row_bytes & Tile::kRowBytes) / 2);
    const HalfRow half{vec::words_of(vec::pick(low, high, orders[0])), from.gradients[row]};
    if (kCells == HalfRow::kCells && list != nullptr) {
      vec::store(vec::pick(low, high, orders[1]), &list[i].words);
      list[i].gradient = half.gradient;
    }
    return half;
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
HB_VECTORS __attribute__((flatten)) void add_half_rows(const Source& given, size_t count, PackedBins* counters) {
  const Source source = given;  // a copy that the additions cannot alias
  HalfRow next = source.template take<kCells>(0);
  for (size_t i = 1; i <= count; ++i) {
    const HalfRow row = std::exchange(next, source.template take<kCells>(i));
#pragma GCC unroll 16
    for (size_t cell = 0; cell < kCells; ++cell) {
      counters[cell][(row.words[cell / 8] >> 8 * (cell % 8)) & 255] += row.gradient;
    }
  }
}

template <class Source, size_t... kIndices>
void add_pass(const Source& source, size_t cells, size_t count, PackedBins* counters,
              std::index_sequence<kIndices...> /*indices*/) {
  static constexpr std::array kKernels{add_half_rows<kIndices + 1, Source>...};
  kKernels[cells - 1](source, count, counters);
}

void add_in_passes(DenseRows rows, const ActiveTile& active, PackedBins* counters, HalfRow* list) {
  const auto pass = [&](const auto& source, size_t first, size_t end) {
    add_pass(source, end - first, rows.rows.size(), counters + first, std::make_index_sequence<HalfRow::kCells>());
  };
  const size_t cells = active.bundles.size();
  const size_t middle = std::min(cells, HalfRow::kCells);
  if (middle == cells) list = nullptr;
  if (cells == active.tile->bundles.size()) {
    pass(WholeRows{rows, list}, 0, middle);
  } else {
    DrawnRows drawn{rows, list, {}};
    for (size_t i = 0; i < cells; ++i) drawn.orders[i / middle][i % middle] = active.bundles[i];
    pass(drawn, 0, middle);
  }
  if (middle < cells) pass(ListedRows{list}, middle, cells);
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
