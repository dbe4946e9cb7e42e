#pragma once

#include "core/base/context.h"
#include "core/cpu/predict/split_masks.h"
#include "core/cpu/predict/twigs.h"

namespace histboost::cpu {

// A forest in the form that a Predictor runs, on pages with one layout. It borrows the forest and the layout, and does
// not depend on the rows, so it can be kept for later tables.
//
// The trees are in order of output, and those of one output keep their own order. Consecutive trees make up a *bundle*,
// and consecutive bundles a *stage*. Most forests are one stage.
struct ForestPlan {
  static constexpr size_t kBundleTrees = 8;

  struct PlannedTree {
    size_t index;  // in the forest
    int32_t output;
    Twigs twigs;
    std::vector<double> values;  // if the twigs are the whole tree: by output, and within that by position
    std::vector<int32_t> stops;  // otherwise the node for each position, from which a row walks on
  };

  // Its trees share their tables of categories, and their leaves are added in one pass over the margins.
  struct Bundle {
    std::vector<PlannedTree> trees;
    SetMasks sets;
  };

  // As many trees as can share the masks of their thresholds in the cache.
  struct Stage {
    std::vector<Bundle> bundles;
    ThresholdMasks thresholds;
    bool walks;  // whether any tree's twigs are not the whole of it
  };

  ForestPlan(Context& context, const BinnedForest& trees, const Layout& columns);

  const BinnedForest& forest;
  const Layout& layout;
  std::vector<Stage> stages;  // none if the trees are left to a RowPartitioner

  // The most that any stage, bundle or tree needs.
  size_t threshold_masks = 0;
  size_t set_masks = 0;
  size_t reaches = 0;
  size_t walking_trees = 0;  // in a stage that walks
};

}  // namespace histboost::cpu
