#include "core/cpu/tiles.h"

#include <algorithm>

namespace histboost::cpu {
namespace {

Tile make_tile(Storage storage, Span<const Column> columns) {
  return {storage, columns, columns[0].first_slot, count_slots(columns)};
}

// Cells past the tile's last column are zero.
template <class Cell>
void transpose(const Page& page, const Tile& tile, uint8_t* page_cells) {
  constexpr size_t kBlock = 256;  // rows whose part of the tile stays in the first-level cache
  const size_t width = tile.row_bytes / sizeof(Cell);
  for (size_t first = 0; first < page.rows(); first += kBlock) {
    const size_t rows = std::min(kBlock, page.rows() - first);
    Cell* out = reinterpret_cast<Cell*>(page_cells) + first * width;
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

Tiles::Tiles(Context& context, const BinnedMatrix& matrix) : matrix_(matrix) {
  for (const Storage storage : {Storage::bytes, Storage::words}) {
    const Span<const Column> columns = matrix.layout().columns(storage);
    const size_t cell_bytes = storage == Storage::bytes ? 1 : 2;
    for (size_t first = 0, count = 0; first < columns.size(); first += count) {
      count = std::min(kRowBytes / cell_bytes, columns.size() - first);
      Tile& tile = tiles_.emplace_back(make_tile(storage, columns.subspan(first, count)));
      for (tile.row_bytes = 4; tile.row_bytes < count * cell_bytes;) tile.row_bytes *= 2;
    }
  }
  fill_dense(context);
  if (const Span<const Column> columns = matrix.layout().columns(Storage::sparse); !columns.empty()) {
    tiles_.push_back(make_tile(Storage::sparse, columns));
    sparse_ = SparseRows(context, matrix);
  }

  constexpr size_t kStretchBytes = size_t{128} << 20;
  const size_t bytes = cells_.size() + sparse_.entries() * sizeof(uint32_t);
  const size_t count = matrix.file ? std::clamp<size_t>(divide_up(bytes, kStretchBytes), 1, matrix.pages.size()) : 1;
  for (size_t i = 1; i <= count; ++i) stretches_.push_back(matrix.pages.size() * i / count);
}

void Tiles::fill_dense(Context& context) {
  std::vector<size_t> offsets{0};
  for (const Tile& tile : tiles_) offsets.push_back(offsets.back() + round_up(matrix_.rows() * tile.row_bytes, 64));
  cells_ = Scratch<uint8_t>(matrix_, offsets.back());
  for (size_t t = 0; t < tiles_.size(); ++t) tiles_[t].cells = cells_.data() + offsets[t];
  context.parallel_for(matrix_.pages.size() * tiles_.size(), [&](size_t task, int) {
    const PageLease page(matrix_, task / tiles_.size());
    const size_t t = task % tiles_.size();
    const Tile& tile = tiles_[t];
    cells_.fill(offsets[t] + page->first_row() * tile.row_bytes, page->rows() * tile.row_bytes, [&](uint8_t* cells) {
      (tile.storage == Storage::bytes ? transpose<uint8_t> : transpose<uint16_t>)(*page, tile, cells);
    });
  });
}

size_t Tiles::work_per_row(const Tile& tile) const {
  return tile.storage == Storage::sparse ? 1 + sparse_.entries() / (matrix_.rows() + 1) : tile.columns.size();
}

void Tiles::turn_to(size_t stretch) const {
  const size_t count = stretches_.size() - 1;
  if (count == 1) return;
  cells_.release();
  sparse_.release();
  const size_t next = (stretch + 1) % count;
  const size_t begin = stretches_[next] * matrix_.layout().page_rows();
  const size_t end = std::min(matrix_.rows(), stretches_[next + 1] * matrix_.layout().page_rows());
  for (const Tile& tile : tiles_) {
    if (tile.storage == Storage::sparse) {
      sparse_.prefetch(begin, end);
    } else {
      cells_.prefetch(tile.cells - cells_.data() + begin * tile.row_bytes, (end - begin) * tile.row_bytes);
    }
  }
}

}  // namespace histboost::cpu
