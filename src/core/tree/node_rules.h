#pragma once

// What is decided for each node of a tree: whether it is searched, whether its best split is taken, and its value. The
// grower applies these rules on the host, and a batch of trees applies them on its device.

#include "core/tree/split.h"

namespace histboost {

class NodeRules {
 public:
  NodeRules() = default;
  // `monotone` must be where the rules are applied, on the host or on the device.
  HB_HD NodeRules(const TreeScalars& params, Span<const int32_t> monotone, const FixedPoint& format)
      : search_{LeafLoss(params, !monotone.empty(), format.g_unit(), format.h_unit()), params.max_cat_to_onehot,
                params.max_cat_threshold, monotone, static_cast<uint32_t>(params.max_thresholds)},
        g_unit_(format.g_unit()),
        h_unit_(format.h_unit()),
        eta_(params.eta),
        min_gain_(params.min_gain),
        gamma_(params.prunes ? 0 : params.gamma),
        max_depth_(params.max_depth) {}

  HB_HD const SplitParams& search() const { return search_; }

  // `totals` has the node's sums for each of the tree's outputs.
  HB_HD bool can_split(int depth, Span<const GradientSum> totals) const {
    const double least = (totals.size() == 1 ? 2 : 1) * search_.loss.min_hessian();
    bool has_enough = false;
    for (const GradientSum total : totals) has_enough |= total.h >= least;
    return has_enough && (max_depth_ == 0 || depth < max_depth_);
  }

  // The gain of a node's best split, or 0 if it is not to be taken.
  HB_HD double gain(const Candidate& best, Span<const GradientSum> totals, Bounds bounds) const {
    if (best.feature < 0) return 0;
    double score = 0;
    for (const GradientSum total : totals) score += search_.loss.constrained(bounds).score(total);
    const double gain = (best.score - score) * g_unit_ * g_unit_ / h_unit_;
    return gain > min_gain_ && gain >= gamma_ ? gain : 0;
  }

  // The bounds of one child, given the sums of both. Under a monotone constraint, all the leaves on one side must stay
  // below all those on the other, so the parent's range is divided between them.
  HB_HD Bounds child_bounds(Bounds parent, int32_t feature, GradientSum left, GradientSum right, int side) const {
    if (search_.monotone.empty() || search_.monotone[feature] == 0) return parent;
    const LeafLoss loss = search_.loss.constrained(parent);
    const double left_weight = loss.weight(left);
    const double right_weight = loss.weight(right);
    const bool rises = right_weight == left_weight ? search_.monotone[feature] > 0 : right_weight > left_weight;
    const double middle = (left_weight + right_weight) / 2;
    return rises == (side == 0) ? Bounds{parent.lower, middle} : Bounds{middle, parent.upper};
  }

  HB_HD double value(GradientSum total, Bounds bounds) const {
    return search_.loss.constrained(bounds).weight(total) * g_unit_ / h_unit_ * eta_;
  }
  HB_HD double cover(GradientSum total) const { return total.h * h_unit_; }

 private:
  SplitParams search_;
  double g_unit_ = 1;
  double h_unit_ = 1;
  double eta_ = 1;
  double min_gain_ = 0;
  double gamma_ = 0;
  int max_depth_ = 0;
};

}  // namespace histboost
