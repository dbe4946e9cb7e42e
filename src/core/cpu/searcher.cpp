#include "core/cpu/searcher.h"

#include <algorithm>

namespace histboost::cpu {

namespace {

Sums bin_of(HistogramView sums, uint32_t bin) { return bin == 0 ? sums[0] : sums[bin] - sums[bin - 1]; }

// The largest of some scores, or zero. `scores` has room for a few more.
double top_of(double* scores, size_t count) {
  using Four = double __attribute__((vector_size(32), may_alias));
  std::fill_n(scores + count, 8, 0);
  Four tops[2] = {};
  for (const Four* next = reinterpret_cast<Four*>(scores); next < reinterpret_cast<Four*>(scores + count); next += 2) {
    for (const int i : {0, 1}) tops[i] = tops[i] < next[i] ? next[i] : tops[i];
  }
  const Four top = tops[0] < tops[1] ? tops[1] : tops[0];
  return larger(larger(top[0], top[1]), larger(top[2], top[3]));
}

void sum_lefts(const Column& column, HistogramView sums, size_t width, Split& split) {
  split.lefts.assign(width, {});
  for (size_t k = 0; k < width; ++k) {
    const HistogramView own = sums.layer(k);
    Sums& left = split.lefts[k];
    if (!column.categorical) left = own[split.bin] - (split.missing_left ? Sums() : own[0]);
    for (uint32_t bin = 0; column.categorical && bin <= column.bins; ++bin) {
      if (sends_left(split, split.right_bins.data(), bin)) left = left + bin_of(own, bin);
    }
  }
}

}  // namespace

void Searcher::search(const ColumnGroup& group, HistogramView sums, const Search& node, Split& best) {
  const Penalty penalty = rules_.penalty.constrained(node.bounds);
  if (group.screenable && score_slots(penalty, sums, 0, group.slots, false, node.totals) <= best.score) return;
  for (const Column& column : group.columns) {
    if (!node.features->contains(column.feature)) continue;
    const HistogramView own = sums.from(column.first_slot - group.columns[0].first_slot);
    column.categorical ? search_categories(column, own, node, best) : search_thresholds(column, own, node, best);
    if (node.totals.size() > 1 && best.feature == column.feature) sum_lefts(column, own, node.totals.size(), best);
  }
}

// Scores `count` slots from the `first` as left sides, with or without slot 0, just as the judges would.
// Returns the top score, and leaves them all in scores_.
double Searcher::score_slots(const Penalty& penalty, HistogramView sums, size_t first, size_t count, bool less_missing,
                             Span<const Sums> totals) {
  const auto sweep = [&](size_t k, const auto& score_of) {
    const Sums less = less_missing ? sums.layer(k)[0] : Sums();
    for_each_lane(simd_, count,
                  [=, own = sums.layer(k).from(first), total = totals[k], scores = scores_.data()](size_t slot) {
                    const double g = own.g[slot] - less.g;
                    const double h = own.h[slot] - less.h;
                    scores[slot] = score_of(scores[slot], g, h, total.g - g, total.h - h);
                  });
  };
  penalty.with_form([&](auto form) {
    constexpr Penalty::Form kForm = decltype(form)::value;
    if (totals.size() == 1) {
      return sweep(0, [penalty](double, auto... sides) { return penalty.split_score<kForm>(sides...); });
    }
    std::fill_n(scores_.data(), count, 0);
    for (size_t k = 0; k < totals.size(); ++k) {
      sweep(k, [penalty](double so_far, double left_g, double left_h, double right_g, double right_h) {
        return penalty.score<kForm>(left_g, left_h) + penalty.score<kForm>(right_g, right_h) + so_far;
      });
    }
  });
  return vectorised(simd_, [&] { return top_of(scores_.data(), count); });
}

// Calls hear(judge, sums) for each output in turn. It overwrites scores_.
template <class Hear>
void Searcher::convene(const Column& column, HistogramView sums, const Search& node, Split& best, const Hear& hear) {
  const size_t width = node.totals.size();
  for (size_t k = 0; k < width; ++k) {
    SplitJudge judge(rules_.penalty_for(column, node.bounds), column.feature, column.bins, node.totals[k],
                     sums.layer(k)[0], best, Panel::seat(scores_.data(), k, width));
    hear(judge, sums.layer(k));
  }
}

// Only a threshold that could win is put before the judges.
void Searcher::search_thresholds(const Column& column, HistogramView sums, const Search& node, Split& best) {
  const Penalty penalty = rules_.penalty_for(column, node.bounds);
  const size_t count = column.bins - 1;
  const auto offer = [&](size_t bin) {
    convene(column, sums, node, best,
            [bin](SplitJudge& judge, HistogramView own) { judge.threshold(static_cast<int32_t>(bin), own[bin]); });
  };
  if (const double top = score_slots(penalty, sums, 1, count, true, node.totals); top > best.score) {
    offer(std::find(&scores_[0], &scores_[count], top) - &scores_[0] + 1);
  }

  bool has_missing = false;
  for (size_t k = 0; k < node.totals.size(); ++k) has_missing |= sums.layer(k)[0].h > 0 || sums.layer(k)[0].g != 0;
  if (!has_missing) return;
  offer(0);
  // A tie may be with one of this column's own splits that ranks lower.
  if (const double top = score_slots(penalty, sums, 1, count, false, node.totals); top > 0 && top >= best.score) {
    size_t bin = count;
    while (scores_[bin - 1] != top) --bin;
    offer(bin);
  }
}

void Searcher::search_categories(const Column& column, HistogramView sums, const Search& node, Split& best) {
  const bool one_against_rest = rules_.one_against_rest(column);
  if (!one_against_rest) sort_categories(column, sums, node);
  convene(column, sums, node, best, [&](SplitJudge& judge, HistogramView own) {
    for (int32_t bin = 1; one_against_rest && bin <= column.bins; ++bin) judge.one_against_rest(bin, bin_of(own, bin));
    Sums lowest;
    Sums highest;
    for (int32_t length = 1; !one_against_rest && length <= rules_.longest_run(column); ++length) {
      lowest = lowest + bin_of(own, order_[length - 1].bin);
      highest = highest + bin_of(own, order_[column.bins - length].bin);
      judge.lowest_run(length, lowest);
      judge.highest_run(length, highest);
    }
  });

  if (best.feature != column.feature) return;
  best.right_bins.assign(bit_words(size_t{column.bins} + 1), 0);
  if (one_against_rest) return set_bit(best.right_bins.data(), best.bin);
  for (int32_t i = 0; i < best.bin; ++i) set_bit(best.right_bins.data(), order_[i].bin);
}

void Searcher::sort_categories(const Column& column, HistogramView sums, const Search& node) {
  Candidate lead;
  for (size_t k = 0; node.totals.size() > 1 && k < node.totals.size(); ++k) {
    for (int32_t bin = 1; bin <= column.bins; ++bin) {
      const Candidate standing = rules_.standing(bin_of(sums.layer(k), bin), node.totals[k], k);
      if (standing.beats(lead)) lead = standing;
    }
  }
  order_.resize(column.bins);
  for (int32_t bin = 1; bin <= column.bins; ++bin) {
    order_[bin - 1] = {rules_.penalty.weight(bin_of(sums.layer(lead.place), bin)), bin};
  }
  sort_ends(std::max(rules_.longest_run(column), 0));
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
