#pragma once

#include <vector>

#include "core/data/scratch.h"
#include "core/data/sparse_rows.h"

namespace histboost::cpu {

// Neighbouring columns with the same storage, whose histograms are built together.
struct Tile {
  Storage storage;
  Span<const Column> columns;
  size_t first_slot;
  size_t slots;

  size_t row_bytes = 0;  // dense: a power of two up to 32, so that no row straddles a cache line
  const uint8_t* cells = nullptr;
};

// The matrix by row, which is how histograms read it: one cache line brings a scattered row's bins for a whole tile.
class Tiles {
 public:
  static constexpr size_t kRowBytes = 32;

  Tiles(Context& context, const BinnedMatrix& matrix);

  Span<const Tile> all() const { return tiles_; }

  // The sparse columns make one tile.
  const SparseRows& sparse() const { return sparse_; }

  // How many additions to the tile's histogram an average row makes.
  size_t work_per_row(const Tile& tile) const;

  // Tiles on disk are read a stretch of pages at a time; in memory, all the pages are one stretch.
  // Stretch i is the pages from stretches()[i] up to stretches()[i + 1].
  const std::vector<size_t>& stretches() const { return stretches_; }

  // Gives back the memory of the stretch before, and has the one after read in the background.
  void turn_to(size_t stretch) const;

 private:
  void fill_dense(Context& context);

  const BinnedMatrix& matrix_;
  std::vector<Tile> tiles_;
  Scratch<uint8_t> cells_;
  SparseRows sparse_;
  std::vector<size_t> stretches_{0};
};

}  // namespace histboost::cpu
