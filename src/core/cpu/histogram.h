#pragma once

#include <vector>

#include "core/base/buffer.h"
#include "core/cpu/tiles.h"
#include "core/tree/fixed_point.h"

namespace histboost::cpu {

// Some slots of a node's histogram. Slot b of a feature holds the sums of its bins 0 to b: the left side of a split,
// ready to be scored in vector lanes. Subtracting running sums gives the sibling's running sums.
struct HistogramView {
  double* g;
  double* h;

  HistogramView from(size_t slot) const { return {g + slot, h + slot}; }
  Sums operator[](size_t slot) const { return {g[slot], h[slot]}; }

  // A tree with several outputs has a layer for each.
  HistogramView layer(size_t output) const { return from(2 * (h - g) * output); }
};

class Histogram {
 public:
  Histogram(size_t slots, size_t width) : slots_(round_up(slots, 8)), values_(2 * slots_ * width) {}
  HistogramView view() const { return {values_.data(), values_.data() + slots_}; }

 private:
  size_t slots_;
  Buffer<double> values_;
};

// Columns whose slots are dealt with in one sweep: a dense column alone, or a run of sparse ones, which are too short
// to fill vector lanes one at a time.
struct ColumnGroup {
  Span<const Column> columns;
  size_t first_slot;  // within the tile
  size_t slots;
  bool screenable;  // several columns whose every split is one of their slots, so that one scan bounds them all
};

// The part of a tile that the tree in hand may split on. No other slots are written or read.
struct ActiveTile {
  const Tile* tile;
  std::vector<ColumnGroup> groups;
  std::vector<uint8_t> lanes;  // dense: the groups' places in the tile's rows
};

}  // namespace histboost::cpu
