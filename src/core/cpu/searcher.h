#pragma once

#include <vector>

#include "core/cpu/histogram.h"
#include "core/tree/split_finder.h"

namespace histboost::cpu {

// Finds the best split in histograms. One thread's.
class Searcher {
 public:
  Searcher(const SearchRules& rules, size_t most_slots, Simd simd)
      : rules_(rules), simd_(simd), scores_(2 * most_slots + 8) {}

  // Improves `best` by the group's splits; `sums` starts at the group's first slot. The groups that share one `best`
  // must come in the order of their features, so that a later one has to score higher to win.
  void search(const ColumnGroup& group, HistogramView sums, const Search& node, Split& best);

 private:
  double score_slots(const Penalty& penalty, HistogramView sums, size_t first, size_t count, bool less_missing,
                     Span<const Sums> totals);
  template <class Hear>
  void convene(const Column& column, HistogramView sums, const Search& node, Split& best, const Hear& hear);
  void search_thresholds(const Column& column, HistogramView sums, const Search& node, Split& best);
  void search_categories(const Column& column, HistogramView sums, const Search& node, Split& best);
  void sort_categories(const Column& column, HistogramView sums, const Search& node);
  void sort_ends(size_t length);

  const SearchRules& rules_;
  Simd simd_;
  Buffer<double> scores_;
  std::vector<SortedCategory> order_;
};

}  // namespace histboost::cpu
