#include "core/cpu/searcher.h"

#include <algorithm>

namespace histboost::cpu {

void Searcher::search(const ColumnGroup& group, HistogramView sums, Sums total, const FeatureSet& features,
                      Split& best) {
  if (group.screenable && score_slots(sums, group.slots, {}, total) <= best.score) return;
  for (const Column& column : group.columns) {
    if (!features.contains(column.feature)) continue;
    const HistogramView own = sums.from(column.first_slot - group.columns[0].first_slot);
    column.categorical ? search_categories(column, own, total, best) : search_thresholds(column, own, total, best);
  }
}

// Scores each slot, less `less`, as a left side. Returns the top score, and leaves them all in scores_.
double Searcher::score_slots(HistogramView sums, size_t count, Sums less, Sums total) {
  return rules_.penalty.with_form([&](auto form) {
    return vectorised(simd_, [=, penalty = rules_.penalty, scores = scores_.data()] {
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
void Searcher::search_thresholds(const Column& column, HistogramView sums, Sums total, Split& best) {
  SplitJudge judge(rules_.penalty, column, total, sums[0], best);
  const size_t count = column.bins;
  if (const double top = score_slots(sums, count, sums[0], total); top > best.score) {
    const auto bin = static_cast<int32_t>(std::find(&scores_[0], &scores_[count], top) - &scores_[0]);
    judge.threshold(bin, sums[bin]);
  }
  if (!judge.has_missing()) return;
  // A tie may be with one of this column's own splits that ranks lower.
  if (const double top = score_slots(sums, count, {}, total); top > 0 && top >= best.score) {
    auto bin = static_cast<int32_t>(scores_[0] == top ? 0 : count - 1);
    while (scores_[bin] != top) --bin;
    judge.threshold(bin, sums[bin]);
  }
}

void Searcher::search_categories(const Column& column, HistogramView sums, Sums total, Split& best) {
  SplitJudge judge(rules_.penalty, column, total, sums[0], best);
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
