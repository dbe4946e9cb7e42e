#pragma once

#include <vector>

#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/data/binned_matrix.h"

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

  // The sparse columns make one tile. These are the histogram slots of a row's entries.
  const uint64_t* sparse_starts() const { return sparse_starts_.data(); }
  const uint32_t* sparse_slots() const { return sparse_slots_.data(); }

  // How many additions to the tile's histogram an average row makes.
  size_t work_per_row(const Tile& tile) const;

 private:
  void fill_dense(Context& context, const BinnedMatrix& matrix);
  void fill_sparse(Context& context, const BinnedMatrix& matrix);

  std::vector<Tile> tiles_;
  Buffer<uint8_t> cells_;
  Buffer<uint64_t> sparse_starts_;
  Buffer<uint32_t> sparse_slots_;
};

}  // namespace histboost::cpu
