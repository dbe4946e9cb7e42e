#pragma once

// How the CPU arranges a matrix's columns for building histograms, and the slots of those histograms.

#include "core/data/sparse_rows.h"
#include "core/tree/sampling.h"

namespace histboost::cpu {

struct SlotRange {
  size_t first;  // within the tile
  size_t count;
};

// Columns whose slots are processed in one loop.
//
// A dense column is alone, with a slot for each bin and some to spare. Sparse columns are too short to fill vector
// lanes, so those with the same bins are interleaved: a row of slots for each bin from the first that occurs, but for
// the last. Its running sums are the node's, which are in the sparse tile's slot 0.
struct ColumnGroup {
  std::vector<Column> columns;
  uint32_t first_bin;  // 0 if there are missing values, and otherwise 1
  SlotRange slots;
  bool can_overflow = true;  // false for sparse columns whose entries are so few that a packed counter holds them all

  uint32_t bins_in_use() const { return larger<uint32_t>(columns[0].bins + 1 - first_bin, 1); }
};

// A feature bundle: one cell in each of a dense tile's rows. Columns with few bins share a byte, as the digits of one
// number with the first column's highest, so that one addition serves them all. A lone column has its plain bins.
struct Bundle {
  size_t first_group;
  size_t groups;
  size_t values;  // that the cell can hold
};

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

// Columns with the same storage, whose histograms are built together. The sparse columns make one tile.
struct Tile {
  static constexpr size_t kRowBytes = 32;

  Storage storage;
  size_t first_slot;
  size_t slots = 0;
  std::vector<ColumnGroup> groups{};
  std::vector<Bundle> bundles{};
  size_t watched_slots = 0;  // the groups that can overflow come first, and end here

  // A power of two, so that no row straddles a cache line.
  static constexpr size_t bytes_for(size_t cell_bytes) {
    return cell_bytes <= 4 ? 4 : 2 * bytes_for((cell_bytes + 1) / 2);
  }
  size_t row_bytes() const { return bytes_for(bundles.size() * (storage == Storage::bytes ? 1 : 2)); }
  Span<const ColumnGroup> groups_of(const Bundle& bundle) const { return {&groups[bundle.first_group], bundle.groups}; }
};

// The part of a tile that the current tree may split on. No other slots are written or read.
struct ActiveTile {
  // Any bundles that are `left_out` are in ascending order.
  ActiveTile(const Tile& whole, const FeatureSet& features, Span<const uint8_t> left_out = {});

  const Tile* tile;
  std::vector<uint8_t> bundles;
  std::vector<const ColumnGroup*> groups;
  std::vector<SlotRange> ranges;  // the groups' slots, joined where they meet
};

// A row-major copy of the matrix for building histograms: one cache line brings a row's bins for a whole tile.
class Tiles {
 public:
  Tiles(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing);

  const BinnedMatrix& matrix() const { return matrix_; }
  Span<const Tile> all() const { return tiles_; }
  size_t slots() const { return tiles_.empty() ? 0 : tiles_.back().first_slot + tiles_.back().slots; }

  const uint8_t* cells(const Tile& dense) const { return cells_.data() + offsets_[&dense - tiles_.data()]; }
  const SparseRows& sparse() const { return sparse_; }

  // How many additions to the tile's histogram an average row makes.
  size_t work_per_row(const Tile& tile) const;

  // Tiles on disk are read a slab of pages at a time; in memory, all the pages are one slab. Slab i is the pages from
  // slabs()[i] up to slabs()[i + 1].
  const std::vector<size_t>& slabs() const { return slabs_; }

  // Releases the previous slab's memory, and prefetches the next.
  void switch_to(size_t slab) const;

 private:
  void fill_dense(Context& context);

  const BinnedMatrix& matrix_;
  std::vector<Tile> tiles_;
  Scratch<uint8_t> cells_;
  std::vector<size_t> offsets_{0};  // of each dense tile's cells
  SparseRows sparse_;
  std::vector<size_t> slabs_{0};
};

}  // namespace histboost::cpu
