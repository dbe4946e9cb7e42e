#include "core/cpu/histogram/tiles.h"

#include <algorithm>
#include <array>

namespace histboost::cpu {
namespace {

// A bundle's cells for `rows` of a page's rows from the `first`, which are made in `scratch` if columns share it.
template <class Cell>
const Cell* bundle_cells(Simd simd, const Page& page, Span<const ColumnGroup> groups, size_t first, size_t rows,
                         Cell* scratch) {
  if (groups.size() == 1) return page.cells<Cell>(groups[0].columns[0]) + first;
  std::fill_n(scratch, rows, Cell{0});
  for (const ColumnGroup& group : groups) {
    for_each_lane(simd, rows,
                  [scratch, bins = page.cells<Cell>(group.columns[0]) + first, base = Cell(group.bins_in_use()),
                   least = Cell(group.first_bin)](size_t row) {
                    scratch[row] = static_cast<Cell>(scratch[row] * base + bins[row] - least);
                  });
  }
  return scratch;
}

// Cells past the tile's last bundle are zero.
template <class Cell>
void transpose(Simd simd, const Page& page, const Tile& tile, uint8_t* page_cells) {
  constexpr size_t kBlock = 256;  // rows whose part of the tile stays in the first-level cache
  std::array<Cell, kBlock> scratch{};
  const size_t row_cells = tile.row_bytes() / sizeof(Cell);
  for (size_t first = 0; first < page.rows(); first += kBlock) {
    const size_t rows = std::min(kBlock, page.rows() - first);
    Cell* out = reinterpret_cast<Cell*>(page_cells) + first * row_cells;
    std::fill_n(out, rows * row_cells, Cell{0});
    for (const Bundle& bundle : tile.bundles) {
      const Cell* in = bundle_cells(simd, page, tile.groups_of(bundle), first, rows, scratch.data());
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) out[row * row_cells] = in[row];
      ++out;
    }
  }
}

}  // namespace

Tiles::Tiles(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing)
    : matrix_(matrix), tiles_(plan_tiles(matrix.layout(), has_missing, matrix.rows())) {
  for (const Tile& tile : tiles_) {
    if (tile.storage == Storage::sparse) {
      const std::vector<uint32_t> counters = sparse_counters(matrix.layout(), tile);
      sparse_ = SparseRows(context, matrix, counters);
    } else {
      offsets_.push_back(offsets_.back() + round_up(matrix.rows() * tile.row_bytes(), 64));
    }
  }
  fill_dense(context);

  constexpr size_t kSlabBytes = size_t{128} << 20;
  const size_t bytes = cells_.size() + sparse_.entries() * sizeof(uint32_t);
  const size_t count = matrix.file ? std::clamp<size_t>(divide_up(bytes, kSlabBytes), 1, matrix.pages.size()) : 1;
  for (size_t i = 1; i <= count; ++i) slabs_.push_back(matrix.pages.size() * i / count);
}

void Tiles::fill_dense(Context& context) {
  cells_ = Scratch<uint8_t>(matrix_, offsets_.back());
  const size_t count = offsets_.size() - 1;
  context.parallel_for(matrix_.pages.size() * count, [&](size_t task, int) {
    const PageLease page(matrix_, task / count);
    const Tile& tile = tiles_[task % count];
    const size_t first = offsets_[task % count] + page->first_row() * tile.row_bytes();
    cells_.fill(first, page->rows() * tile.row_bytes(), [&](uint8_t* cells) {
      (tile.storage == Storage::bytes ? transpose<uint8_t> : transpose<uint16_t>)(context.simd(), *page, tile, cells);
    });
  });
}

size_t Tiles::work_per_row(const Tile& tile) const {
  return tile.storage == Storage::sparse ? 1 + sparse_.entries() / (matrix_.rows() + 1) : tile.bundles.size();
}

void Tiles::switch_to(size_t slab) const {
  const size_t count = slabs_.size() - 1;
  if (count == 1) return;
  cells_.release();
  sparse_.release();
  const size_t next = (slab + 1) % count;
  const size_t begin = slabs_[next] * matrix_.layout().page_rows();
  const size_t end = std::min(matrix_.rows(), slabs_[next + 1] * matrix_.layout().page_rows());
  for (const Tile& tile : tiles_) {
    if (tile.storage == Storage::sparse) {
      sparse_.prefetch(begin, end);
    } else {
      cells_.prefetch(cells(tile) - cells_.data() + begin * tile.row_bytes(), (end - begin) * tile.row_bytes());
    }
  }
}

}  // namespace histboost::cpu
