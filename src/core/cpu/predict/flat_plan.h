#pragma once

#include "core/cpu/predict/plan.h"
#include "core/predict/compiled_forest.h"
#include "core/predict/flat_trees.h"

namespace histboost::cpu {

// A plan that is made straight from a model's arrays. Only the distinct splits are compiled, and not every node, which
// takes less than half the time and memory.
class FlatPlan {
 public:
  // Whether a forest's trees from `first` up to `end` are all small enough to need no walks.
  static bool suits(const Forest& forest, size_t first, size_t end);

  // The last two are as for a CompiledForest.
  FlatPlan(Context& context, const FlatTrees& trees, size_t features, std::optional<double> absent_value);
  FlatPlan(const FlatPlan&) = delete;
  FlatPlan& operator=(const FlatPlan&) = delete;

  // It bins rows as the whole forest would, but its nodes are only a list of the splits.
  const CompiledForest& splits() const { return *splits_; }
  const ForestPlan& plan() const { return *plan_; }

 private:
  std::optional<CompiledForest> splits_;
  std::optional<ForestPlan> plan_;
};

}  // namespace histboost::cpu
