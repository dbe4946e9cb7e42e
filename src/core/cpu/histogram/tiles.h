#pragma once

#include <vector>

#include "core/cpu/histogram/tiling.h"
#include "core/data/scratch.h"
#include "core/data/sparse_rows.h"

namespace histboost::cpu {

// A row-major copy of the matrix for building histograms: one cache line brings a row's bins for a whole tile.
class Tiles {
 public:
  Tiles(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing);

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
