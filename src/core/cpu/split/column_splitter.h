#pragma once

// Finds one column's best split in a histogram that is not packed. Each thread has its own.

#include "core/cpu/split/category_order.h"
#include "core/tree/split_finder.h"

namespace histboost::cpu {

// Whether a split on this feature with this score might rank above the best so far.
inline bool might_beat(double score, int32_t feature, const Candidate& best) {
  return score > best.score || (score == best.score && feature <= best.feature);
}

// Moves each sibling's split from `found` to the pair, if it beats the best there.
inline void keep_best(std::array<Split, 2>& found, SiblingPair& pair) {
  for (const int sibling : {0, 1}) {
    if (found[sibling].beats(pair.searches[sibling].best)) pair.searches[sibling].best = std::move(found[sibling]);
  }
}

class ColumnSplitter {
 public:
  ColumnSplitter(const SplitParams& params, size_t max_slots, size_t leaf_size, Simd simd)
      : params_(params),
        simd_(simd),
        scores_(2 * max_slots + 8),
        runs_(2 * max_slots, leaf_size),
        order_(max_slots, simd) {}

  // Improves `best`. `sums` starts at the column's missing bin.
  void search(const Column& column, HistogramView sums, const SplitSearch& node, Split& best);

  // The top score of some slots as left sides, whatever their columns' constraints.
  double top_score(HistogramView sums, size_t count, const SplitSearch& node);

 private:
  double score_slots(const LeafLoss& loss, HistogramView sums, size_t first, size_t count, bool less_missing,
                     Span<const GradientSum> totals);
  template <class Visit>
  void for_each_evaluator(const Column& column, HistogramView sums, const SplitSearch& node, Split& best,
                          const Visit& visit);
  void search_thresholds(const Column& column, HistogramView sums, const SplitSearch& node, Split& best);
  void search_one_hot(const Column& column, HistogramView sums, const SplitSearch& node, Split& best);
  void search_sorted(const Column& column, HistogramView sums, const SplitSearch& node, Split& best);
  size_t leading_output(const Column& column, HistogramView sums, const SplitSearch& node) const;

  const SplitParams& params_;
  Simd simd_;
  Buffer<double> scores_;
  Histogram runs_;  // the left sides of a factor's splits
  CategoryOrder order_;
};

}  // namespace histboost::cpu
