#pragma once

// A forest compiled for raw data. Their own thresholds serve as cuts, so new rows are binned without loss, by the code
// that bins training data, and then run through the same trees on bins as in training.

#include <functional>
#include <memory>
#include <vector>

#include "core/data/batch.h"
#include "core/data/page_store.h"
#include "core/predict/bin_tree.h"

namespace histboost {

// Calls its argument with each of some trees, which last only for that call. A forest that is read a tree at a time
// stays in the cache, and that saves more than a second reading costs.
using ForEachTree = std::function<void(const std::function<void(const Tree&)>&)>;

inline ForEachTree each_of(Span<const Tree> trees) {
  return [trees](const auto& visit) { std::for_each(trees.begin(), trees.end(), visit); };
}

class CompiledForest {
 public:
  // `usual` is the value that sparse tables leave out, if those to come are sparse. It bears only on speed.
  CompiledForest(const ForEachTree& for_each_tree, size_t features, std::optional<double> usual);

  const BinnedForest& forest() const { return forest_; }
  const Binning& binning() const { return *binning_; }

  // The model's feature for each of the binning's, and the reverse.
  const std::vector<int32_t>& used_features() const { return used_features_; }
  const std::vector<FeatureMatch>& matches() const { return matches_; }

  // Narrows a batch of the model's features to those that the trees use, which are the binning's.
  Batch narrow(Batch batch) const;

  // Bins a narrowed batch.
  BinnedMatrix bin(Context& context, const Batch& batch, HeapStore& store) const;

 private:
  std::vector<int32_t> used_features_;
  std::vector<FeatureMatch> matches_;
  std::shared_ptr<const Binning> binning_;
  BinnedForest forest_;
};

}  // namespace histboost
