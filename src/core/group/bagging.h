#pragma once

// A bag is a group with a model for each fold. Its models stop together, on their mean held-out score, which is less
// noisy than each one's own.

#include "core/group/group.h"
#include "core/group/stopping.h"

namespace histboost {

struct BagFit {
  size_t rounds = 0;                                   // those that are to count, of all that the models have
  std::vector<double> margins{};                       // after them: each fold's test rows in turn x outputs
  std::vector<double> curve_rounds{}, curve_scores{};  // the learning curve, by the first metric
};

// The group must score only the test rows of its `folds`. `directions` has 1 for each metric whose lower scores are the
// better, and otherwise -1. report() is told the share of `most_rounds` that is done.
BagFit fit_bag(Group& group, Span<const Fold> folds, Span<const double> directions, const StoppingRule& rule,
               size_t most_rounds, const std::function<void(double)>& report);

}  // namespace histboost
