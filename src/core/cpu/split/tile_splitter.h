#pragma once

#include <vector>

#include "core/cpu/histogram/tiling.h"
#include "core/cpu/split/column_splitter.h"

namespace histboost::cpu {

// Finds the best split in a tile's histogram. Each thread has its own.
//
// Nearly all columns lose, and a bound shows that several times faster than a search. So the group with the highest
// bound is searched first, and then only those that might still beat it.
class TileSplitter {
 public:
  TileSplitter(const SplitParams& params, size_t group_slots, size_t leaf_size, Simd simd);

  void search(const ActiveTile& active, HistogramView sums, const SplitSearch& node, Split& best);

  // The running sums of a group's `i`th column, one after another from the missing bin on, and not packed. They hold
  // until the next call.
  HistogramView plain_sums(const ColumnGroup& group, size_t i, HistogramView sums);

 private:
  double bound(const ColumnGroup& group, HistogramView sums, const SplitSearch& node);
  void search(const ColumnGroup& group, double bound, HistogramView sums, const SplitSearch& node, Split& best);

  const SplitParams& params_;
  size_t leaf_size_;
  Simd simd_;
  ColumnSplitter splitter_;
  Histogram scratch_;
  std::vector<double> bounds_;
};

}  // namespace histboost::cpu
