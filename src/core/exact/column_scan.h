#pragma once

// The exact greedy algorithm: one thread searches all of an expansion's nodes in one pass along a sorted column.

#include <vector>

#include "core/data/sorted_columns.h"
#include "core/tree/split_finder.h"

namespace histboost::exact {

// What a scan reads of a row, in one place since rows come in no order.
struct alignas(32) ScannedRow {
  GradientSum sums;
  int32_t search;  // its node's index among the expansion's searches; negative for none
};

class ColumnScan {
 public:
  // `sizes` has the number of rows in each search's node.
  ColumnScan(const SplitParams& params, Span<const ScannedRow> rows, Span<SplitSearch* const> searches,
             Span<const uint32_t> sizes)
      : params_(params), rows_(rows), searches_(searches), sizes_(sizes), best_(searches.size()) {}

  void scan(int32_t feature, const SortedColumn& column, const FeatureCuts& cuts);

  // For each search, among the columns so far.
  std::vector<Split>& best() { return best_; }

 private:
  // A node's progress along the column.
  struct Progress {
    GradientSum missing;
    GradientSum through;
    GradientSum stored;  // the sums and the number of all its entries
    uint32_t entries = 0;
    uint32_t bin = 0;  // the last that it had rows in
  };

  void pass(size_t search, uint32_t bin, GradientSum sums);

  const SplitParams& params_;
  Span<const ScannedRow> rows_;
  Span<SplitSearch* const> searches_;
  Span<const uint32_t> sizes_;
  std::vector<Split> best_;

  // The current column.
  int32_t feature_ = 0;
  const FeatureCuts* cuts_ = nullptr;
  std::vector<Progress> progress_;
  std::vector<LeafLoss> losses_;
};

}  // namespace histboost::exact
