#pragma once

// How the CPU arranges a matrix's columns for building histograms, and the slots of those histograms.

#include <vector>

#include "core/data/layout.h"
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

  uint32_t bins_in_use() const { return larger<uint32_t>(columns[0].bins + 1 - first_bin, 1); }
};

// A feature bundle: one cell in each of a dense tile's rows. Columns with few bins share a byte, as the digits of one
// number with the first column's highest, so that one addition serves them all. A lone column has its plain bins.
struct Bundle {
  size_t first_group;
  size_t groups;
  size_t values;  // that the cell can hold
};

// Columns with the same storage, whose histograms are built together. The sparse columns make one tile.
struct Tile {
  static constexpr size_t kRowBytes = 32;

  Storage storage;
  size_t first_slot;
  size_t slots = 0;
  std::vector<ColumnGroup> groups{};
  std::vector<Bundle> bundles{};

  // A power of two, so that no row straddles a cache line.
  static constexpr size_t bytes_for(size_t cell_bytes) {
    return cell_bytes <= 4 ? 4 : 2 * bytes_for((cell_bytes + 1) / 2);
  }
  size_t row_bytes() const { return bytes_for(bundles.size() * (storage == Storage::bytes ? 1 : 2)); }
  Span<const ColumnGroup> groups_of(const Bundle& bundle) const { return {&groups[bundle.first_group], bundle.groups}; }
};

std::vector<Tile> plan_tiles(const Layout& layout, Span<const uint8_t> has_missing, size_t rows);

// For each of the layout's slots in a sparse column, the counter that its entries add to. That is the slot of their
// bin if it is below the default bin, and otherwise of the bin before.
std::vector<uint32_t> sparse_counters(const Layout& layout, const Tile& tile);

// The part of a tile that the current tree may split on. No other slots are written or read.
struct ActiveTile {
  ActiveTile(const Tile& whole, const FeatureSet& features);

  const Tile* tile;
  std::vector<uint8_t> bundles;
  std::vector<const ColumnGroup*> groups;
  std::vector<SlotRange> ranges;  // the groups' slots, joined where they meet
};

}  // namespace histboost::cpu
