#pragma once

#include <cstdint>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// The parameters of one tree, under XGBoost's names. Their defaults and ranges are declared in R/parameters.R.
struct TreeParams {
  double eta;
  double gamma;
  double lambda;
  double alpha;
  double min_child_weight;
  double max_delta_step;  // 0 for no limit
  int max_depth;          // 0 for no limit
  int max_leaves;         // 0 for no limit
  bool loss_guided;
  int max_cat_to_onehot;
  int max_cat_threshold;
  double subsample;
  bool samples_by_gradient;
  bool prunes;  // whether `gamma` is applied to the grown tree, from its leaves up, and not as it grows
  double colsample_bytree;
  double colsample_bylevel;
  double colsample_bynode;
  Span<const double> feature_weights;  // empty if features are drawn with equal chances
  int num_parallel_tree;
  Span<const int32_t> monotone_constraints;  // -1, 0 or 1 for each feature; empty for none
  std::vector<Span<const int32_t>> interaction_constraints;
};

}  // namespace histboost
