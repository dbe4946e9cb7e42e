#pragma once

// A binned matrix as a batch reads it: in *tiles*, each of whose histograms fits a block's shared memory. Up to 32
// narrow columns make a tile, whose cells are kept by row, however the matrix stores them. A wide column, with more
// bins than a byte holds, is a tile by itself. A column's *place* is its number in that order.

#include "core/gpu/device_matrix.cuh"
#include "core/gpu/histogram/tile_rows.cuh"

namespace histboost::gpu::batch {

constexpr uint32_t kTileCounters = kAllBins * kBinBytes / sizeof(int32_t);

struct Tile {
  uint32_t first_place;
  uint32_t columns;
  uint32_t slots;  // of its longest column

  HB_HD bool is_wide() const { return slots > kAllBins; }
  HB_HD uint32_t row_shift() const { return row_shift_for(is_wide() ? kTileColumns : columns); }
  // The columns that its counters have room for.
  HB_HD uint32_t lanes() const { return is_wide() ? 1 : kTileColumns; }
};

struct TableView {
  MatrixView matrix;
  Span<const Tile> tiles;
  const Column* columns;      // by place
  const uint32_t* positions;  // in the matrix, by place
  const uint32_t* places;     // by feature
  const uint8_t* cells;       // by narrow tile, then row, then lane
  uint32_t narrow_columns;

  // The table in pieces for a block each: its narrow tiles halved `shift` times, and then its wide ones.
  __device__ uint32_t pieces(uint32_t shift) const {
    return narrow_pieces(shift) + matrix.all_columns - narrow_columns;
  }
  __device__ uint32_t narrow_pieces(uint32_t shift) const {
    return ((narrow_columns << shift) + kTileColumns - 1) / kTileColumns;
  }
  __device__ Tile piece(uint32_t number, uint32_t shift) const {
    if (number >= narrow_pieces(shift)) return tiles[narrow_pieces(0) + number - narrow_pieces(shift)];
    const uint32_t first = number * (kTileColumns >> shift);
    return {first, smaller(kTileColumns >> shift, narrow_columns - first), tiles[number >> shift].slots};
  }

  __device__ const uint8_t* cells_from(uint32_t place) const {
    return cells + size_t{place / kTileColumns} * matrix.rows * kTileColumns + place % kTileColumns;
  }

  __device__ uint32_t bin(uint32_t place, uint32_t row) const {
    return place < narrow_columns ? cells_from(place)[size_t{row} * kTileColumns] : matrix.bin(positions[place], row);
  }

  // Rows that are nearly in order are read more quickly from a dense column than from a tile.
  template <int kRows>
  __device__ void find_bins(uint32_t place, const uint32_t* rows, uint32_t* bins) const {
    const uint32_t position = positions[place];
    if (position < matrix.dense_columns || place >= narrow_columns)
      return matrix.find_bins<kRows>(position, rows, bins);
#pragma unroll
    for (int i = 0; i < kRows; ++i) bins[i] = cells_from(place)[size_t{rows[i]} * kTileColumns];
  }
};

// The places and tiles of a layout.
struct Tiling {
  explicit Tiling(const Layout& layout) : positions(layout.columns().size()), places(positions.size()) {
    const auto is_narrow = [&](uint32_t position) { return layout.columns()[position].slots() <= kAllBins; };
    std::iota(positions.begin(), positions.end(), 0);
    narrow_columns = std::stable_partition(positions.begin(), positions.end(), is_narrow) - positions.begin();
    for (uint32_t place = 0; place < positions.size(); ++place) {
      const Column& column = layout.columns()[positions[place]];
      columns.push_back(column);
      places[column.feature] = place;
      if (place >= narrow_columns || place % kTileColumns == 0) tiles.push_back({place, 0, 0});
      ++tiles.back().columns;
      tiles.back().slots = larger<uint32_t>(tiles.back().slots, column.slots());
      if (column.categorical) most_categories = larger<uint32_t>(most_categories, column.bins);
    }
  }

  size_t row_bytes() const { return round_up(narrow_columns, kTileColumns); }

  std::vector<Column> columns;
  std::vector<uint32_t> positions;
  std::vector<uint32_t> places;
  std::vector<Tile> tiles;
  uint32_t narrow_columns = 0;
  uint32_t most_categories = 0;
};

struct NarrowBins {
  TableView table;
  __device__ uint32_t operator()(uint32_t column, uint32_t row) const {
    return table.matrix.bin(table.positions[column], row);
  }
};

class Table {
 public:
  Table(Device& device, const BinnedMatrix& bins, const Tiling& tiling)
      : cells_(bins.rows() * tiling.row_bytes()), matrix_(device, bins, false) {
    const size_t tiles = indices_.add<Tile>(tiling.tiles);
    const size_t columns = indices_.add<Column>(tiling.columns);
    const size_t positions = indices_.add<uint32_t>(tiling.positions);
    const size_t places = indices_.add<uint32_t>(tiling.places);
    indices_.send(device.stream);
    view_ = {matrix_.shape(0),
             {indices_.at<Tile>(tiles), tiling.tiles.size()},
             indices_.at<Column>(columns),
             indices_.at<uint32_t>(positions),
             indices_.at<uint32_t>(places),
             cells_.data(),
             tiling.narrow_columns};
    if (!is_resident()) return;
    auto* quads = reinterpret_cast<uint32_t*>(cells_.data());
    fill_tiles(device.stream, quads, view_.matrix.rows, view_.narrow_columns, NarrowBins{view_});
  }

  // Whether the whole matrix has found room on the device.
  bool is_resident() const { return matrix_.slabs() == 1; }
  const TableView& view() const { return view_; }

 private:
  DeviceArray<uint8_t> cells_;
  DeviceMatrix matrix_;
  StagedCopy indices_;
  TableView view_{};
};

}  // namespace histboost::gpu::batch
