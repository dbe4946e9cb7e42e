#pragma once

#include "core/params/params.h"

namespace histboost {

// The parameters of one tree that are single numbers, and so can be copied to a device.
struct TreeScalars {
  TreeScalars() = default;
  explicit TreeScalars(const Params& p)
      : num_parallel_tree(p.integer("num_parallel_tree")),
        eta(p.number("eta") / num_parallel_tree),
        gamma(p.number("gamma")),
        lambda(p.number("lambda")),
        alpha(p.number("alpha")),
        min_child_weight(p.number("min_child_weight")),
        max_delta_step(p.number("max_delta_step")),
        max_depth(p.integer("max_depth")),
        max_leaves(p.integer("max_leaves")),
        loss_guided(p.text("grow_policy") == "lossguide"),
        max_cat_to_onehot(p.integer("max_cat_to_onehot")),
        max_cat_threshold(p.integer("max_cat_threshold")),
        max_thresholds(p.integer("max_thresholds")),
        subsample(p.number("subsample")),
        samples_by_gradient(subsample < 1 && p.text("sampling_method") == "gradient_based"),
        prunes(gamma > 0 && p.text("tree_method") == "exact"),
        colsample_bytree(p.number("colsample_bytree")),
        colsample_bylevel(p.number("colsample_bylevel")),
        colsample_bynode(p.number("colsample_bynode")) {}

  // The sum of hessians from which a leaf begins to count.
  HB_HD double leaf_hessian() const { return larger(min_child_weight, lambda); }

  int num_parallel_tree;
  double eta;  // one tree's share, since parallel trees learn from the same gradients and so are averaged
  double gamma, lambda, alpha, min_child_weight;
  double min_gain = 1e-6;     // below which a gain is taken for rounding error
  double max_delta_step;      // 0 for no limit
  int max_depth, max_leaves;  // likewise
  bool loss_guided;
  int max_cat_to_onehot, max_cat_threshold;
  int max_thresholds;  // 0 for no limit
  double subsample;
  bool samples_by_gradient;
  bool prunes;  // whether `gamma` is applied to the grown tree, from its leaves up, and not as it grows
  double colsample_bytree, colsample_bylevel, colsample_bynode;
};

// All the parameters of one tree, in the form that the grower reads them.
struct TreeParams : TreeScalars {
  TreeParams() : TreeParams(Params()) {}
  explicit TreeParams(const Params& p)
      : TreeScalars(p),
        monotone_constraints(p["monotone_constraints"].numbers.begin(), p["monotone_constraints"].numbers.end()),
        interaction_constraints(p["interaction_constraints"].sets) {}

  // Whether every node is searched with the root's features, and is expanded if it gains enough.
  bool is_uniform() const {
    return max_depth > 0 && max_leaves == 0 && colsample_bylevel == 1 && colsample_bynode == 1 &&
           interaction_constraints.empty();
  }

  std::vector<int32_t> monotone_constraints;  // -1, 0 or 1 for each feature; empty for none
  std::vector<std::vector<int32_t>> interaction_constraints;
  std::vector<double> feature_weights;  // empty if features are drawn with equal chances
};

}  // namespace histboost
