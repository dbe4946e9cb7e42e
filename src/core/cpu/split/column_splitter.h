#pragma once

// Finds one column's best split in a histogram. Each thread has its own.

#include "core/base/vectors.h"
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

// Whether a node tries only some of a column's thresholds.
inline bool tries_few(const SplitParams& params, const Column& column) {
  return !column.categorical && params.thresholds(column, Random(0)).step > 1;
}

class ColumnSplitter {
 public:
  ColumnSplitter(const SplitParams& params, size_t max_slots, size_t leaf_size, Simd simd)
      : params_(params),
        simd_(simd),
        scores_(2 * max_slots + 8),
        runs_(2 * max_slots, leaf_size),
        order_(max_slots, simd) {}

  // Improves `best`. `sums` starts at the column's missing bin, and may be packed only if it tries few thresholds.
  void search(const Column& column, const HistogramView& sums, const SplitSearch& node, Split& best) {
    if (tries_few(params_, column)) {
      search_few(column, sums, node, best);
    } else if (!column.categorical) {
      search_thresholds(column, sums, 0, column.bins, node, best);
    } else if (params_.one_against_rest(column)) {
      search_one_hot(column, sums, node, best);
    } else if (params_.longest_run(column) > 0) {
      search_sorted(column, sums, node, best);
    }
    if (node.totals.size() > 1 && best.feature == column.feature) sum_lefts(column, sums, node.totals.size(), best);
  }

  // Tries the thresholds after bins `begin` up to `end`, and reads no slots but theirs and the missing bin's. Only a
  // threshold that could win goes to the evaluators.
  void search_thresholds(const Column& column, const HistogramView& sums, size_t begin, size_t end,
                         const SplitSearch& node, Split& best) {
    const LeafLoss loss = params_.loss_for(column, node.bounds);
    const size_t first = std::max<size_t>(begin, 1);
    const size_t count = std::max(first, std::min<size_t>(end, column.bins)) - first;
    const auto consider = [&](size_t bin) {
      for_each_evaluator(column, sums, node, best, [&](SplitEvaluator& evaluator, size_t k) {
        evaluator.threshold(static_cast<int32_t>(bin), sums.layer(k)[bin]);
      });
    };
    if (const double top = score_slots(loss, sums, first, count, true, node.totals);
        might_beat(top, column.feature, best)) {
      consider(std::find(&scores_[0], &scores_[count], top) - &scores_[0] + first);
    }

    bool has_missing = false;
    for (size_t k = 0; k < node.totals.size(); ++k) has_missing |= sums.layer(k)[0].h > 0 || sums.layer(k)[0].g != 0;
    if (!has_missing) return;
    consider(0);
    if (const double top = score_slots(loss, sums, first, count, false, node.totals);
        might_beat(top, column.feature, best)) {
      size_t last = count - 1;
      while (scores_[last] != top) --last;
      consider(first + last);
    }
  }

  // The top score of some slots as left sides, whatever their columns' constraints.
  double top_score(const HistogramView& sums, size_t count, const SplitSearch& node) {
    return score_slots(params_.loss.constrained(node.bounds), sums, 0, count, false, node.totals);
  }

 private:
  // Scores `count` slots from the `first` as left sides, with or without slot 0, just as SplitEvaluator would. Returns
  // the top score, and leaves them all in scores_.
  double score_slots(const LeafLoss& loss, const HistogramView& sums, size_t first, size_t count, bool less_missing,
                     Span<const GradientSum> totals) {
    const auto score_layer = [&](size_t k, const auto& score_of) {
      const GradientSum less = less_missing ? sums.layer(k)[0] : GradientSum();
      for_each_lane(simd_, count,
                    [=, own = sums.layer(k).from(first), total = totals[k], scores = scores_.data()](size_t slot) {
                      const double g = own.g[slot] - less.g;
                      const double h = own.h[slot] - less.h;
                      scores[slot] = score_of(scores[slot], g, h, total.g - g, total.h - h);
                    });
    };
    loss.with_form([&](auto form) {
      constexpr LeafLoss::Form kForm = decltype(form)::value;
      if (totals.size() == 1) {
        return score_layer(0, [loss](double, auto... sides) { return loss.split_score<kForm>(sides...); });
      }
      std::fill_n(scores_.data(), count, 0);
      for (size_t k = 0; k < totals.size(); ++k) {
        score_layer(k, [loss](double so_far, double left_g, double left_h, double right_g, double right_h) {
          return loss.score<kForm>(left_g, left_h) + loss.score<kForm>(right_g, right_h) + so_far;
        });
      }
    });
    return vectorised(simd_, [&] { return top_of(scores_.data(), count); });
  }

  // Calls visit(evaluator, output) for each output in turn. It overwrites scores_.
  template <class Visit>
  void for_each_evaluator(const Column& column, const HistogramView& sums, const SplitSearch& node, Split& best,
                          const Visit& visit) {
    const size_t leaf_size = node.totals.size();
    for (size_t k = 0; k < leaf_size; ++k) {
      SplitEvaluator evaluator(params_.loss_for(column, node.bounds), column.feature, column.bins, node.totals[k],
                               sums.layer(k).unpack(0), best,
                               MultiTargetScores::for_output(scores_.data(), k, leaf_size));
      visit(evaluator, k);
    }
  }

  __attribute__((flatten)) void search_few(const Column& column, const HistogramView& sums, const SplitSearch& node,
                                           Split& best) {
    const Thresholds some = params_.thresholds(column, node.random);
    for_each_evaluator(column, sums, node, best, [&](SplitEvaluator& evaluator, size_t k) {
      for (uint32_t bin = 0; bin < column.bins; bin = bin == 0 ? some.first : bin + some.step) {
        evaluator.threshold(static_cast<int32_t>(bin), sums.layer(k).unpack(bin));
      }
    });
  }

  void search_one_hot(const Column& column, const HistogramView& sums, const SplitSearch& node, Split& best) {
    for_each_evaluator(column, sums, node, best, [&](SplitEvaluator& evaluator, size_t k) {
      for (int32_t bin = 1; bin <= column.bins; ++bin) evaluator.one_against_rest(bin, sums.layer(k).bin(bin));
    });
    if (best.feature != column.feature) return;
    best.right_bins.assign(bit_words(column.slots()), 0);
    set_bit(best.right_bins.data(), best.bin);
  }

  // The runs are scored together, in the order that settles their ties, and only the best goes to the evaluators.
  void search_sorted(const Column& column, const HistogramView& sums, const SplitSearch& node, Split& best) {
    const size_t longest = params_.longest_run(column);
    const Span<const int32_t> order =
        order_.sort_ends(params_.loss, sums.layer(leading_output(column, sums, node)), column.bins, longest);
    const auto from_top = [order](size_t i) { return order[order.size() - 1 - i]; };
    for (size_t k = 0; k < node.totals.size(); ++k) {
      const HistogramView own = sums.layer(k);
      const HistogramView lefts = runs_.view().layer(k);
      GradientSum without_lowest = node.totals[k];
      GradientSum highest;
      for (size_t i = 0; i < longest; ++i) {
        lefts.set(i, without_lowest = without_lowest - own.bin(order[i]));
        lefts.set(longest + i, highest = highest + own.bin(from_top(i)));
      }
    }
    const double top =
        score_slots(params_.loss_for(column, node.bounds), runs_.view(), 0, 2 * longest, false, node.totals);
    if (!might_beat(top, column.feature, best)) return;

    const size_t run = std::find(&scores_[0], &scores_[2 * longest], top) - &scores_[0];
    const auto length = static_cast<int32_t>(run % longest + 1);
    for_each_evaluator(column, sums, node, best, [&](SplitEvaluator& evaluator, size_t k) {
      const GradientSum left = runs_.view().layer(k)[run];
      run < longest ? evaluator.lowest_run(length, node.totals[k] - left) : evaluator.highest_run(length, left);
    });
    std::vector<uint32_t>& right = best.right_bins;
    right.assign(bit_words(column.slots()), 0);
    for (int32_t i = 0; i < length; ++i) set_bit(right.data(), run < longest ? order[i] : from_top(i));
    if (run >= longest) invert_bins(column.bins, right);
  }

  size_t leading_output(const Column& column, const HistogramView& sums, const SplitSearch& node) const {
    Candidate lead;
    for (size_t k = 0; node.totals.size() > 1 && k < node.totals.size(); ++k) {
      for (int32_t bin = 1; bin <= column.bins; ++bin) {
        const Candidate deviation = params_.deviation(sums.layer(k).bin(bin), node.totals[k], k);
        if (deviation.beats(lead)) lead = deviation;
      }
    }
    return lead.tie_order;
  }

  // The largest of some scores, or zero. `scores` has room for a few more.
  static double top_of(double* scores, size_t count) {
    constexpr size_t kLanes = vec::kLanes<double>;
    std::fill_n(scores + count, 2 * kLanes, 0);
    vec::Doubles tops[2] = {};
    for (size_t first = 0; first < count; first += 2 * kLanes) {
      HB_UNROLL for (size_t i = 0; i < 2; ++i) {
        vec::Doubles next;
        std::memcpy(&next, scores + first + i * kLanes, sizeof next);
        tops[i] = tops[i] < next ? next : tops[i];
      }
    }
    double top = 0;
    HB_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) top = larger(top, larger(tops[0][lane], tops[1][lane]));
    return top;
  }

  // Of bins 1 to `last`.
  static void invert_bins(size_t last, std::vector<uint32_t>& bits) {
    for (uint32_t& word : bits) word = ~word;
    bits.front() &= ~1U;
    bits.back() &= UINT32_MAX >> (31 - last % 32);
  }

  static void sum_lefts(const Column& column, const HistogramView& sums, size_t leaf_size, Split& split) {
    split.lefts.assign(leaf_size, {});
    for (size_t k = 0; k < leaf_size; ++k) {
      const HistogramView own = sums.layer(k);
      GradientSum& left = split.lefts[k];
      if (!column.categorical) left = own[split.bin] - (split.missing_left ? GradientSum() : own[0]);
      for (uint32_t bin = 0; column.categorical && bin <= column.bins; ++bin) {
        if (sends_left(split, split.right_bins.data(), bin)) left = left + own.bin(bin);
      }
    }
  }

  const SplitParams& params_;
  Simd simd_;
  Buffer<double> scores_;
  Histogram runs_;  // the left sides of a factor's splits
  CategoryOrder order_;
};

}  // namespace histboost::cpu
