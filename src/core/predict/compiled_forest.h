#pragma once

// Restates a model's trees, which split on raw values, in terms of bins.

#include "core/data/batch.h"
#include "core/data/cuts.h"
#include "core/data/page_store.h"
#include "core/tree/binned_tree.h"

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

// Calls its argument with each of some trees, which last only for that call.
using ForEachTree = std::function<void(const std::function<void(const Tree&)>&)>;

inline ForEachTree each_of(Span<const Tree> trees) {
  return [trees](const auto& visit) { std::for_each(trees.begin(), trees.end(), visit); };
}

// Consecutive runs of a model's trees, for threads to share.
struct TreeRuns {
  std::vector<ForEachTree> trees;
  std::vector<size_t> first_nodes;  // from 0, with one more for the end
  size_t leaf_size;
};

TreeRuns as_one_run(const ForEachTree& trees);

// A forest compiled for raw data. Its own thresholds serve as cuts, so new rows are binned without loss, by the code
// that bins training data, and then run through the same trees on bins as in training.
class CompiledForest {
 public:
  // `absent_value` is the value that sparse tables leave out, if those to come are sparse. It bears only on speed.
  CompiledForest(Context& context, const TreeRuns& runs, size_t features, std::optional<double> absent_value);

  const BinnedForest& forest() const { return forest_; }
  const Binning& binning() const { return *binning_; }

  // The binning's feature for each of the model's.
  const std::vector<FeatureMatch>& matches() const { return matches_; }

  // Narrows a batch of the model's features to those that the trees use, which are the binning's.
  Batch narrow(Batch batch) const;

  // Bins a narrowed batch.
  BinnedMatrix bin(Context& context, const Batch& batch, HeapStore& store) const;

 private:
  std::vector<int32_t> used_features_;  // the model's feature for each of the binning's
  std::vector<FeatureMatch> matches_;
  std::shared_ptr<const Binning> binning_;
  BinnedForest forest_;
};

}  // namespace histboost
