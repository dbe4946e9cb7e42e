#pragma once

// Builds histograms: adds up the gradient pairs of rows by bin, one tile at a time. Each thread has its own.
//
// Byte tiles take the fast way: one 64-bit addition a cell, into packed counters that are flushed into wide ones before
// they can overflow. Other tiles have too many slots to flush that often, and add to the wide ones directly.

#include <array>

#include "core/cpu/histogram/histogram.h"
#include "core/cpu/histogram/tiles.h"

namespace histboost::cpu {

// How many rows ahead to prefetch.
constexpr size_t kFarRows = 64;

class HistogramBuilder {
 public:
  HistogramBuilder(const Tiles& tiles, size_t max_slots, Simd simd);

  void start(const ActiveTile& tile, Planes gradients);
  void add(size_t first_row, Span<const PageRow> rows);

  // Writes the histogram of the rows added since start(), packed if `out` is, and clears the counters.
  void finish(HistogramView out);

  // A bundle's counters. The padding keeps the same bin of different bundles out of one cache set.
  using PackedBins = std::array<PackedPair, 256 + 8>;

 private:
  void flush();
  void add_bytes(const PackedPair* gradients);
  void add_words();
  void add_sparse();
  template <class Take>
  void flush_packed(const Take& take);
  void finish_dense(HistogramView out);
  void finish_sparse(HistogramView out);

  const Tiles& tiles_;
  Simd simd_;
  const ActiveTile* active_ = nullptr;
  Planes gradients_{};

  // Rows wait here until there are enough, from however many pages, for a long run of a kernel.
  std::array<uint32_t, kPackedRows + kFarRows> pending_{};
  size_t pending_count_ = 0;

  alignas(64) std::array<PackedBins, Tile::kRowBytes> packed_{};
  PackedBins column_{};  // one column's share of a bundle
  std::vector<FixedPair> wide_;
  bool wide_in_use_ = false;
  FixedPair total_;  // of the rows added to a sparse tile
};

}  // namespace histboost::cpu
