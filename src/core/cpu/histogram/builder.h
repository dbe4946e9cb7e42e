#pragma once

// Builds histograms: adds up the gradient pairs of rows by bin, one tile at a time. Each thread has its own.
//
// Byte tiles take the fast way, into packed counters, which are flushed into wide ones before they can overflow. Other
// tiles have too many slots to watch for that, and add to the wide ones directly.

#include <array>

#include "core/cpu/histogram/byte_rows.h"
#include "core/cpu/histogram/histogram.h"

namespace histboost::cpu {

class HistogramBuilder {
 public:
  HistogramBuilder(const Tiles& tiles, size_t max_slots, Simd simd);

  void start(const ActiveTile& tile, Planes gradients);
  void add(size_t first_row, Span<const PageRow> rows);

  // Writes the histogram of the rows added since start(), packed if `out` is, and clears the counters.
  void finish(HistogramView out);

 private:
  // A packed counter is known to have room for a run if it holds no more than the rest of kPackedRows could add.
  static constexpr size_t kSpareRows = 512;
  static constexpr size_t kRunRows = kPackedRows - kSpareRows;

  DenseRows pending(const PackedPair* gradients) const;
  void add_pending();
  void add_words();
  void add_sparse();
  bool has_room(size_t i) const;
  template <class Take>
  void empty_bundle(size_t i, const Take& take);
  void flush_bundle(size_t i, int plane);
  void finish_dense(HistogramView out);
  void finish_sparse(HistogramView out);

  const Tiles& tiles_;
  Simd simd_;
  const ActiveTile* active_ = nullptr;
  Planes gradients_{};

  // Rows wait here until there are enough, from however many pages, for a long run of a kernel.
  std::array<uint32_t, kRunRows + 1 + kFarRows> pending_{};
  size_t pending_count_ = 0;
  size_t rows_ = 0;  // added to the counters since start()
  Buffer<HalfRow> half_rows_{kRunRows + 1};

  alignas(64) std::array<PackedBins, Tile::kRowBytes> packed_{};
  PackedBins column_{};  // one column's share of a bundle
  std::vector<FixedPair> wide_;
  FixedPair total_;  // of the rows added to a sparse tile
};

}  // namespace histboost::cpu
