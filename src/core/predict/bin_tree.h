#pragma once

// Translates a tree's splits from raw values to a matrix's bins.

#include "core/data/cuts.h"
#include "core/tree/binned_tree.h"
#include "core/tree/tree.h"

namespace histboost {

// Where a binned matrix keeps one of the model's features.
struct FeatureMatch {
  int32_t feature = 0;
  std::vector<int32_t> codes;  // the matrix's code for each of the model's, negative for none; empty if they agree
  int32_t more = 0;            // further features after it that take up the thresholds, when they are too many for one
};

// Appends the tree to the forest, restated on the bins of `cuts`. Returns false if a threshold falls within a bin,
// whose rows then all go the way of its lower bound, or a category has no bin, and so may be among the missing values.
bool bin_tree(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, BinnedForest& forest);

}  // namespace histboost
