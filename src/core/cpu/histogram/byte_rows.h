#pragma once

// The hottest loop of training, which adds the rows of a byte tile to packed counters: one 64-bit addition a cell.
//
// The counters of 32 bundles take 66 KB, which is more than a first-level cache holds. So a wide tile is added in two
// passes. The first fetches the rows, adds 16 of their cells, and leaves the others in a list for the second:
//
//   row 7    [cells 0-15 │ 16-31]      ──►      list   [16-31, gradient 7]
//   row 12   [cells 0-15 │ 16-31]                      [16-31, gradient 12]

#include <array>

#include "core/cpu/histogram/tiles.h"
#include "core/tree/fixed_point.h"

namespace histboost::cpu {

// How many rows ahead to prefetch.
constexpr size_t kNearRows = 12;
constexpr size_t kFarRows = 64;

// A bundle's counters. The padding keeps the same bin of different bundles out of one cache set.
using PackedBins = std::array<PackedPair, 256 + 8>;

// Some rows of a dense tile, with room to look kFarRows past their end.
struct DenseRows {
  Span<const uint32_t> rows;
  const uint8_t* cells;
  size_t row_bytes;
  const PackedPair* gradients;

  // The first-level cache can wait for only a few lines at once, and the second for many more. So rows are prefetched
  // to the second long before they are needed.
  void prefetch_after(size_t i) const {
    prefetch<1>(i + kFarRows);
    prefetch<3>(i + kNearRows);
  }
  void prefetch_first() const {
    for (size_t i = 0; i < std::min(kFarRows, rows.size()); ++i) prefetch<1>(i);
  }

  template <int kLocality>
  void prefetch(size_t i) const {
    __builtin_prefetch(cells + rows.data()[i] * row_bytes, 0, kLocality);
    __builtin_prefetch(gradients + rows.data()[i], 0, kLocality);
  }
};

// The cells of a row that one pass adds.
template <size_t kWords>
struct RowCells {
  static constexpr size_t kCells = 8 * kWords;

  std::array<uint64_t, kWords> words;
  PackedPair gradient;
};

using HalfRow = RowCells<Tile::kRowBytes / 16>;

// Adds the rows' gradients to the ith `counters`, by their cells of the ith active bundle. `list` is scratch for one
// more than the rows.
void add_byte_rows(Simd simd, DenseRows rows, const ActiveTile& active, PackedBins* counters, HalfRow* list);

}  // namespace histboost::cpu
