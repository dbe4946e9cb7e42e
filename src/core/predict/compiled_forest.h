#pragma once

#include <memory>
#include <vector>

#include "core/data/page_writer.h"
#include "core/tree/binned_tree.h"
#include "core/tree/tree.h"

namespace histboost {

// Trees made ready for raw data. Their own thresholds serve as cuts, so new rows are binned without loss, by the code
// that bins training data, and then run through the same trees on bins as in training.
class CompiledForest {
 public:
  // `density` is that of the tables to come: it decides how their bins are stored, and so only the speed.
  CompiledForest(Span<const Tree> trees, size_t features, Density density);

  const BinnedForest& forest() const { return forest_; }

  // Bins the features that the trees use.
  BinnedMatrix bin(Context& context, Batch batch, PageStore& store) const;

 private:
  std::vector<int32_t> used_features_;
  std::shared_ptr<const Binning> binning_;
  BinnedForest forest_;
};

}  // namespace histboost
