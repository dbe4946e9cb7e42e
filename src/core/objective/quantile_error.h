#pragma once

#include <vector>

#include "core/objective/pointwise.h"

namespace histboost {

// The loss for one quantile. Like the absolute error it has no curvature, and its leaves are refitted.
struct Pinball {
  double alpha;

  HB_HD Derivatives derivatives(double margin, double label) const { return {margin >= label ? 1 - alpha : -alpha, 1}; }
};

// An output for each quantile of one column of labels. Each is learnt alone, so they may cross.
struct QuantileError : IdentityLink {
  std::vector<double> alphas;
};

}  // namespace histboost
