#pragma once

#include <vector>

#include "core/data/sorted_columns.h"
#include "core/tree/split_finder.h"

namespace histboost::exact {

// What a scan reads of a row, in one place since rows come in no order.
struct alignas(32) ScannedRow {
  Sums sums;
  int32_t search;  // its node's place among the step's searches; negative for none
};

// Searches all of a step's nodes in one pass along a column. One thread's.
class ColumnScan {
 public:
  // `sizes` has the number of rows in each search's node.
  ColumnScan(const SearchRules& rules, Span<const ScannedRow> rows, Span<Search* const> searches,
             Span<const uint32_t> sizes)
      : rules_(rules), rows_(rows), searches_(searches), sizes_(sizes), best_(searches.size()) {}

  void scan(int32_t feature, const SortedColumn& column, const FeatureCuts& cuts);

  // For each search, among the columns so far.
  std::vector<Split>& best() { return best_; }

 private:
  // A node's progress along the column.
  struct Progress {
    Sums missing;
    Sums through;
    Sums stored;  // the sums and the number of all its entries
    uint32_t entries = 0;
    uint32_t bin = 0;  // the last that it had rows in
  };

  void pass(size_t search, uint32_t bin, Sums sums);

  const SearchRules& rules_;
  Span<const ScannedRow> rows_;
  Span<Search* const> searches_;
  Span<const uint32_t> sizes_;
  std::vector<Split> best_;

  // The column in hand.
  int32_t feature_ = 0;
  const FeatureCuts* cuts_ = nullptr;
  std::vector<Progress> progress_;
  std::vector<Penalty> penalties_;
};

}  // namespace histboost::exact
