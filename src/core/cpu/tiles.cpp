#include "core/cpu/tiles.h"

#include <algorithm>

#include "core/data/sparse_rows.h"

namespace histboost::cpu {
namespace {

Tile make_tile(Storage storage, Span<const Column> columns) {
  return {storage, columns, columns[0].first_slot, count_slots(columns)};
}

// Cells past the tile's last column are zero.
template <class Cell>
void transpose(const Page& page, const Tile& tile, uint8_t* tile_cells) {
  constexpr size_t kBlock = 256;  // rows whose part of the tile stays in the first-level cache
  const size_t width = tile.row_bytes / sizeof(Cell);
  for (size_t first = 0; first < page.rows(); first += kBlock) {
    const size_t rows = std::min(kBlock, page.rows() - first);
    Cell* out = reinterpret_cast<Cell*>(tile_cells) + (page.first_row() + first) * width;
    std::fill_n(out, rows * width, Cell{0});
    for (const Column& column : tile.columns) {
      const Cell* in = page.cells<Cell>(column) + first;
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) out[row * width] = in[row];
      ++out;
    }
  }
}

}  // namespace

Tiles::Tiles(Context& context, const BinnedMatrix& matrix) {
  for (const Storage storage : {Storage::bytes, Storage::words}) {
    const Span<const Column> columns = matrix.layout().columns(storage);
    const size_t cell_bytes = storage == Storage::bytes ? 1 : 2;
    for (size_t first = 0, count = 0; first < columns.size(); first += count) {
      count = std::min(kRowBytes / cell_bytes, columns.size() - first);
      Tile& tile = tiles_.emplace_back(make_tile(storage, columns.subspan(first, count)));
      for (tile.row_bytes = 4; tile.row_bytes < count * cell_bytes;) tile.row_bytes *= 2;
    }
  }
  fill_dense(context, matrix);
  if (const Span<const Column> columns = matrix.layout().columns(Storage::sparse); !columns.empty()) {
    tiles_.push_back(make_tile(Storage::sparse, columns));
    fill_sparse(context, matrix);
  }
}

void Tiles::fill_dense(Context& context, const BinnedMatrix& matrix) {
  std::vector<size_t> offsets{0};
  for (const Tile& tile : tiles_) offsets.push_back(offsets.back() + round_up(matrix.rows() * tile.row_bytes, 64));
  cells_ = Buffer<uint8_t>(offsets.back());
  for (size_t t = 0; t < tiles_.size(); ++t) tiles_[t].cells = &cells_[offsets[t]];
  context.parallel_for(matrix.pages.size() * tiles_.size(), [&](size_t task, int) {
    const Page& page = matrix.pages[task / tiles_.size()];
    const size_t t = task % tiles_.size();
    (tiles_[t].storage == Storage::bytes ? transpose<uint8_t> : transpose<uint16_t>)(page, tiles_[t],
                                                                                     &cells_[offsets[t]]);
  });
}

void Tiles::fill_sparse(Context& context, const BinnedMatrix& matrix) {
  sparse_starts_ = Buffer<uint64_t>(matrix.rows() + 1);
  sparse_slots_ = Buffer<uint32_t>(count_entries(matrix.pages));
  regroup_by_row(context, matrix.layout(), matrix.pages, sparse_starts_.data(), sparse_slots_.data());
}

size_t Tiles::work_per_row(const Tile& tile) const {
  return tile.storage == Storage::sparse ? 1 + sparse_slots_.size() / sparse_starts_.size() : tile.columns.size();
}

}  // namespace histboost::cpu
