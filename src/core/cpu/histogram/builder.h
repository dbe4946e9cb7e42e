#pragma once

// Builds histograms: adds up the gradient pairs of rows by bin, one tile at a time. Each thread has its own.
//
// The fast way is into packed counters, and byte tiles always take it. Another tile adds to wide counters directly if
// it has too many slots to watch, or several planes.

#include <array>

#include "core/cpu/histogram/byte_rows.h"
#include "core/cpu/histogram/counters.h"
#include "core/cpu/histogram/histogram.h"

namespace histboost::cpu {

class HistogramBuilder {
 public:
  HistogramBuilder(const Tiles& tiles, size_t max_slots, Simd simd);

  void start(const ActiveTile& tile, Planes gradients);
  void add(size_t first_row, Span<const PageRow> rows);

  // Writes the histogram of the rows added since start(), packed if `out` is, and clears the counters.
  void finish(const HistogramView& out);

 private:
  DenseRows pending(const PackedPair* gradients) const;
  void add_pending();
  template <class Counter, class ValueOf>
  void add_to_slots(Counter* counters, const ValueOf& value_of);
  template <class Counter, class ValueOf>
  void add_words(Counter* counters, const ValueOf& value_of);
  template <class Slot, class Counter, class ValueOf>
  void add_sparse(const Slot* slots, Counter* counters, const ValueOf& value_of);
  void flush_slots(bool only_if_full);
  bool has_room(size_t i) const;
  template <class Take>
  void empty_bundle(size_t i, const Take& take);
  void flush_bundle(size_t i, int plane);
  void finish_packed(const ColumnGroup& group, PackedPair* bins, const HistogramView& out) const;
  void finish_dense(const HistogramView& out);
  template <class Counter>
  void finish_sparse(const ColumnGroup& group, Counter* counters, const HistogramView& out) const;

  const Tiles& tiles_;
  Simd simd_;
  const ActiveTile* active_ = nullptr;
  Planes gradients_{};
  bool packs_slots_ = false;  // whether the tile adds to packed_slots_

  // Rows wait here until there are enough, from however many pages, for a long run of a kernel.
  std::array<uint32_t, kRunRows + 1 + kFarRows> pending_{};
  size_t pending_count_ = 0;
  size_t rows_ = 0;  // added to the counters since start()
  Buffer<HalfRow> half_rows_{kRunRows + 1};

  alignas(64) std::array<PackedBins, Tile::kRowBytes> packed_{};
  PackedBins column_{};                   // one column's share of a bundle
  std::vector<PackedPair> packed_slots_;  // for a tile of words or of sparse columns
  std::vector<FixedPair> wide_;
  FixedPair total_;  // of the rows added to a sparse tile
};

}  // namespace histboost::cpu
