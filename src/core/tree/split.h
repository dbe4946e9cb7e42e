#pragma once

// Split candidates, and the one total order in which they rank. Back ends visit them in different orders, and this is
// why they agree on the best.

#include "core/base/random.h"
#include "core/data/page.h"
#include "core/tree/leaf_loss.h"

namespace histboost {

struct Candidate {
  GradientSum left;
  double score = 0;
  int32_t feature = -1;   // none
  int32_t tie_order = 0;  // among the feature's candidates, in the order that settles ties
  int32_t bin = 0;        // as SplitEvaluator defines it for each kind of split
  bool missing_left = false;

  HB_HD bool beats(const Candidate& other) const {
    if (score != other.score) return score > other.score;
    return feature != other.feature ? feature < other.feature : tie_order < other.tie_order;
  }

  // The same order as words, of which the first that differs is higher in the winner. The score must not be negative.
  HB_HD std::array<uint32_t, 4> rank() const {
    const auto bits = bit_cast<uint64_t>(score);
    return {static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits), ~static_cast<uint32_t>(feature),
            ~static_cast<uint32_t>(tie_order)};
  }
};

struct Split : Candidate {
  std::vector<uint32_t> right_bins;  // for a categorical feature: a bit for each bin but the missing one
  std::vector<GradientSum> lefts;    // in place of `left`, for a tree with several outputs
  std::optional<double> threshold;   // if it is not to be the lower bound of the first bin on the right
};

HB_HD inline size_t bit_words(size_t bits) { return divide_up(bits, 32); }
HB_HD inline bool has_bit(const uint32_t* words, uint32_t bit) { return ((words[bit / 32] >> (bit % 32)) & 1) != 0; }
inline void set_bit(uint32_t* words, uint32_t bit) { words[bit / 32] |= 1U << (bit % 32); }

// Whether a candidate sends a bin left. `right_bins` is its set if it is categorical, and otherwise null.
HB_HD inline bool sends_left(const Candidate& candidate, const uint32_t* right_bins, uint32_t bin) {
  if (bin == kMissingBin) return candidate.missing_left;
  return right_bins != nullptr ? !has_bit(right_bins, bin) : bin <= static_cast<uint32_t>(candidate.bin);
}

// The thresholds of a numeric column that a node tries: those after bin `first`, and after every `step`th bin from it.
struct Thresholds {
  uint32_t first = 1;
  uint32_t step = 1;

  // The first that is tried from a `bin` on, and the next after one that is `tried`. Bin 0 sets missing values apart,
  // which is always tried.
  HB_HD uint32_t first_from(uint32_t bin) const {
    return bin == 0 ? 0 : bin + step - 1 - (bin + step - 1 - first) % step;
  }
  HB_HD uint32_t after(uint32_t tried) const { return tried == 0 ? first : tried + step; }
};

// What a search needs besides the histograms. It holds for a whole tree.
struct SplitParams {
  LeafLoss loss;
  int32_t max_cat_to_onehot = 0;
  int32_t max_cat_threshold = 0;
  Span<const int32_t> monotone;  // the monotone constraints
  uint32_t max_thresholds = 0;
  size_t first_feature = 0;  // among all the ranks', if they split the columns

  HB_HD Thresholds thresholds(const Column& column, Random node) const {
    if (max_thresholds == 0 || column.bins <= max_thresholds + 1) return {};
    const uint32_t step = (column.bins - 2U) / max_thresholds + 1;
    return {1 + static_cast<uint32_t>((node.bits(first_feature + column.feature) >> 32) * step >> 32), step};
  }

  HB_HD LeafLoss loss_for(const Column& column, Bounds bounds) const {
    return loss.constrained(bounds, monotone.empty() ? 0 : monotone[column.feature]);
  }

  HB_HD bool one_against_rest(const Column& column) const { return column.bins < max_cat_to_onehot; }

  // How many categories a sorted partition may take from either end.
  HB_HD int32_t longest_run(const Column& column) const { return smaller<int32_t>(column.bins, max_cat_threshold) - 1; }

  // With several outputs, categories are sorted for the one in which a category stands out most from the others.
  // That is the `tie_order` of the best of these.
  HB_HD Candidate deviation(GradientSum category, GradientSum total, size_t output) const {
    const double excess = total.h > 0 ? category.g - category.h * (total.g / total.h) : 0;
    return {{}, excess * excess / (category.h + loss.min_hessian()), 0, static_cast<int32_t>(output), 0, false};
  }
};

// Categories sort by their leaf weights, and then by bin, which is the order of their labels.
struct SortedCategory {
  double weight;
  int32_t bin;

  HB_HD bool operator<(const SortedCategory& other) const {
    return weight != other.weight ? weight < other.weight : bin < other.bin;
  }
};

// For vector leaves, one SplitEvaluator an output runs in turn. Each adds its score for a split to these, and the last
// picks the best. As in XGBoost, a side under min_child_weight for one output only scores nothing there.
struct MultiTargetScores {
  double* scores = nullptr;  // by tie_order, which is below twice the feature's slots; null for scalar leaves
  bool is_first = true;
  bool is_last = true;

  HB_HD static MultiTargetScores for_output(double* scores, size_t output, size_t leaf_size) {
    return {leaf_size > 1 ? scores : nullptr, output == 0, output + 1 == leaf_size};
  }
};

// Scores one feature's splits of one node, and keeps the best in `best`. Ties break as in XGBoost.
class SplitEvaluator {
 public:
  HB_HD SplitEvaluator(const LeafLoss& loss, int32_t feature, int32_t bins, GradientSum total, GradientSum missing,
                       Candidate& best, MultiTargetScores multi = {})
      : loss_(loss), feature_(feature), bins_(bins), total_(total), missing_(missing), best_(best), multi_(multi) {}

  // With vector leaves, another output may have some.
  HB_HD bool has_missing() const { return missing_.h > 0 || missing_.g != 0 || multi_.scores != nullptr; }

  // Bins 1 to `bin` go left; `through` is the sum of bins 0 to `bin`. Bin 0 sets missing values against all the rest.
  // Of equal splits, missing values go right at the lowest threshold, or else alone, or else left at the highest.
  HB_HD void threshold(int32_t bin, GradientSum through) {
    if (bin >= bins_) return;
    if (bin > 0) consider(through - missing_, bin, false, bin);
    if (has_missing()) consider(through, bin, true, bin == 0 ? bins_ : 2 * bins_ - bin);
  }

  // Category `bin` goes right, and all the others left.
  HB_HD void one_against_rest(int32_t bin, GradientSum sums) {
    consider(total_ - sums, bin, true, 2 * bin);
    consider(total_ - sums - missing_, bin, false, 2 * bin + 1);
  }

  // In sorted order, the first categories go right, and the candidate's `bin` says how many. Missing values go with
  // the side that is not the run.
  HB_HD void lowest_run(int32_t length, GradientSum sums) { consider(total_ - sums, length, true, length); }
  HB_HD void highest_run(int32_t length, GradientSum sums) { consider(sums, bins_ - length, false, bins_ + length); }

 private:
  HB_HD void consider(GradientSum left, int32_t bin, bool missing_left, int32_t tie_order) {
    // Missing values are on neither side of the others, so a constraint does not bear on setting them apart.
    const LeafLoss loss = bin == 0 ? loss_.undirected() : loss_;
    const GradientSum right = total_ - left;
    const bool is_alone = multi_.scores == nullptr;
    double score = is_alone ? loss.split_score(left, right) : loss.score(left) + loss.score(right);
    if (!is_alone) multi_.scores[tie_order] = score += multi_.is_first ? 0 : multi_.scores[tie_order];
    const Candidate candidate{left, score, feature_, tie_order, bin, missing_left};
    if (multi_.is_last && candidate.beats(best_)) best_ = candidate;
  }

  LeafLoss loss_;
  int32_t feature_;
  int32_t bins_;
  GradientSum total_;
  GradientSum missing_;
  Candidate& best_;
  MultiTargetScores multi_;
};

}  // namespace histboost
