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

  // Its trees' leaves are added in one pass over the margins.
  struct Bundle {
    std::vector<PlannedTree> trees;
  };

  // As many trees as can share the masks of their splits in the cache.
  struct Stage {
    std::vector<Bundle> bundles;
    ThresholdMasks thresholds;
    SetMasks sets;
    bool walks;  // whether any tree's twigs are not the whole of it
  };

  // A tree whose tests are still the numbers of its own splits. Those splits, and any stops, are nodes of the plan's
  // forest that count from `first`.
  struct Draft {
    PlannedTree tree;
    std::vector<int32_t> splits;
    size_t nodes;
    size_t first;
  };

  // `children` is as for Twigs, and value(node, k) is a weighted value of a leaf.
  template <class Children, class Value>
  static Draft draft(size_t index, int32_t output, size_t size, size_t leaf_size, const Children& children,
                     const Value& value);

  ForestPlan(Context& context, const BinnedForest& trees, const Layout& columns);
  // The forest need only have the drafts' splits, if they are all whole.
  ForestPlan(Context& context, const BinnedForest& splits, const Layout& columns, std::vector<Draft> drafts,
             size_t values_a_leaf);

  const BinnedForest& forest;
  const Layout& layout;
  size_t leaf_size;
  size_t nodes = 0;           // of the trees in the stages
  std::vector<Stage> stages;  // none if the trees are left to a RowPartitioner

  // The most that any stage or tree needs.
  size_t threshold_masks = 0;
  size_t set_masks = 0;
  size_t reaches = 0;
  size_t walking_trees = 0;  // in a stage that walks
};

template <class Children, class Value>
ForestPlan::Draft ForestPlan::draft(size_t index, int32_t output, size_t size, size_t leaf_size,
                                    const Children& children, const Value& value) {
  Twigs::Nodes found;
  PlannedTree tree{index, output, Twigs(size, children, found), {}, {}};
  const size_t positions = tree.twigs.positions();
  if (!tree.twigs.is_whole()) tree.stops.assign(found.stops.data(), found.stops.data() + positions);
  if (tree.twigs.is_whole()) tree.values.resize(leaf_size * positions);
  for (size_t k = 0; k * positions < tree.values.size(); ++k) {
    std::transform(found.stops.data(), found.stops.data() + positions, &tree.values[k * positions],
                   [&](int32_t node) { return value(node, k); });
  }
  return {std::move(tree), {found.splits.data(), found.splits.data() + found.split_count}, size, 0};
}

}  // namespace histboost::cpu
