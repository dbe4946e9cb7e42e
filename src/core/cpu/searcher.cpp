#include "core/cpu/searcher.h"

#include <algorithm>

namespace histboost::cpu {

void Searcher::search(const ColumnGroup& group, HistogramView sums, const Search& node, Split& best) {
  const Penalty penalty = rules_.penalty.constrained(node.bounds);
  if (group.screenable && score_slots(penalty, sums, group.slots, {}, node.total) <= best.score) return;
  for (const Column& column : group.columns) {
    if (!node.features->contains(column.feature)) continue;
    const HistogramView own = sums.from(column.first_slot - group.columns[0].first_slot);
    column.categorical ? search_categories(column, own, node, best) : search_thresholds(column, own, node, best);
  }
}

// Scores each slot, less `less`, as a left side. Returns the top score, and leaves them all in scores_.
double Searcher::score_slots(const Penalty& penalty, HistogramView sums, size_t count, Sums less, Sums total) {
  return penalty.with_form([&](auto form) {
    return vectorised(simd_, [=, scores = scores_.data()] {
      double top = 0;
#pragma omp simd reduction(max : top)
      for (size_t slot = 0; slot < count; ++slot) {
        const double g = sums.g[slot] - less.g;
        const double h = sums.h[slot] - less.h;
        scores[slot] = penalty.split_score<form.value>(g, h, total.g - g, total.h - h);
        top = larger(top, scores[slot]);
      }
      return top;
    });
  });
}

// Only a threshold that could win is put before the judge.
void Searcher::search_thresholds(const Column& column, HistogramView sums, const Search& node, Split& best) {
  const Penalty penalty = rules_.penalty_for(column, node.bounds);
  SplitJudge judge(penalty, column, node.total, sums[0], best);
  const size_t count = column.bins - 1;
  const auto offer = [&](size_t slot) { judge.threshold(static_cast<int32_t>(slot) + 1, sums[slot + 1]); };
  if (const double top = score_slots(penalty, sums.from(1), count, sums[0], node.total); top > best.score) {
    offer(std::find(&scores_[0], &scores_[count], top) - &scores_[0]);
  }
  if (!judge.has_missing()) return;
  judge.threshold(0, sums[0]);
  // A tie may be with one of this column's own splits that ranks lower.
  if (const double top = score_slots(penalty, sums.from(1), count, {}, node.total); top > 0 && top >= best.score) {
    size_t slot = count - 1;
    while (scores_[slot] != top) --slot;
    offer(slot);
  }
}

void Searcher::search_categories(const Column& column, HistogramView sums, const Search& node, Split& best) {
  SplitJudge judge(rules_.penalty_for(column, node.bounds), column, node.total, sums[0], best);
  const auto category = [&](int32_t bin) { return sums[bin] - sums[bin - 1]; };
  const bool one_against_rest = rules_.one_against_rest(column);
  if (one_against_rest) {
    for (int32_t bin = 1; bin <= column.bins; ++bin) judge.one_against_rest(bin, category(bin));
  } else {
    order_.resize(column.bins);
    for (int32_t bin = 1; bin <= column.bins; ++bin) order_[bin - 1] = {rules_.penalty.weight(category(bin)), bin};
    const int32_t longest = rules_.longest_run(column);
    sort_ends(std::max(longest, 0));
    Sums lowest;
    Sums highest;
    for (int32_t length = 1; length <= longest; ++length) {
      lowest = lowest + category(order_[length - 1].bin);
      highest = highest + category(order_[column.bins - length].bin);
      judge.lowest_run(length, lowest);
      judge.highest_run(length, highest);
    }
  }

  if (best.feature != column.feature) return;
  best.right_bins.assign(bit_words(size_t{column.bins} + 1), 0);
  if (one_against_rest) return set_bit(best.right_bins.data(), best.bin);
  for (int32_t i = 0; i < best.bin; ++i) set_bit(best.right_bins.data(), order_[i].bin);
}

// Puts the `length` lowest and highest categories in their places. Those between need no order.
void Searcher::sort_ends(size_t length) {
  SortedCategory* const begin = order_.data();
  SortedCategory* const end = begin + order_.size();
  if (order_.size() <= 3 * length) return std::sort(begin, end);
  std::nth_element(begin, begin + length, end);
  std::nth_element(begin + length, end - length, end);
  std::sort(begin, begin + length);
  std::sort(end - length, end);
}

}  // namespace histboost::cpu
