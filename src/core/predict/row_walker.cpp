#include "core/predict/row_walker.h"

#include <algorithm>
#include <array>

namespace histboost {

RowWalker::RowWalker(const CompiledForest& forest) : forest_(forest) {
  for (const FeatureCuts& cuts : forest.binning().cuts) absent_bins_.push_back(cuts.default_bin());
  if (absent_bins_.empty()) absent_bins_.push_back(kMissingBin);  // a leaf's rule reads the first, to no effect
  bins_ = absent_bins_;
}

void RowWalker::set(size_t feature, double value) {
  const std::vector<int32_t>& used = forest_.used_features();
  for (size_t i = forest_.matches()[feature].feature; i < used.size() && static_cast<size_t>(used[i]) == feature; ++i) {
    bins_[i] = forest_.binning().cuts[i].bin(value);
  }
}

// Each step of a walk waits on two loads, so several trees are walked together, without a branch on the way taken.
void RowWalker::add_trees(double* margins, size_t stride) const {
  constexpr size_t kWays = 8;
  const BinnedForest& forest = forest_.forest();
  const BinnedNode* nodes = forest.nodes.data();
  for (size_t first = 0; first < forest.trees.size(); first += kWays) {
    const size_t count = std::min(kWays, forest.trees.size() - first);
    std::array<int32_t, kWays> at;
    for (size_t i = 0; i < kWays; ++i) at[i] = forest.trees[first + std::min(i, count - 1)].node;
    for (int32_t all_leaves = 0; all_leaves >= 0;) {
      all_leaves = -1;
      HB_UNROLL for (size_t i = 0; i < kWays; ++i) {
        const BinnedNode& node = nodes[at[i]];
        const bool goes_right = node.rule.goes_right(bins_[node.rule.feature], forest.sets.data());
        const int32_t child = node.left + goes_right * (node.right - node.left);
        at[i] = std::max(at[i], child);  // children come after their parent, and a leaf's are negative
        all_leaves &= child;
      }
    }
    for (size_t i = 0; i < count; ++i) {
      double* own = margins + forest.trees[first + i].output * stride;
      const double* values = forest.leaf_size == 1 ? &nodes[at[i]].value : &forest.values[at[i] * forest.leaf_size];
      for (size_t k = 0; k < forest.leaf_size; ++k) own[k * stride] += values[k];
    }
  }
}

}  // namespace histboost
