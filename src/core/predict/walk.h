#pragma once

#include <array>

#include "core/base/error.h"
#include "core/tree/binned_tree.h"

namespace histboost {

[[noreturn]] inline void fail_for_mixed_splits() { fail("The model is damaged: it splits one column in two ways."); }

// Each step of a walk waits on two loads, so this many walks are made together, without a branch on the way taken.
constexpr size_t kWalksAtOnce = 8;

// Moves each of the nodes down to a leaf. bin_of(i, feature) is the bin of the ith walk's row. A walk that has ended
// goes on asking for the first feature, to no effect.
template <class BinOf>
void walk_to_leaves(const BinnedForest& forest, std::array<int32_t, kWalksAtOnce>& from, const BinOf& bin_of) {
  const auto walk = [&, nodes = forest.nodes.data()](const auto& goes_right) {
    std::array<int32_t, kWalksAtOnce> at = from;
    for (int32_t all_leaves = 0; all_leaves >= 0;) {
      all_leaves = -1;
      HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) {
        const BinnedNode& node = nodes[static_cast<uint32_t>(at[i])];
        const int32_t left = node.left, right = node.right;
        const int32_t child = left ^ ((left ^ right) & -int32_t{goes_right(node.rule, bin_of(i, node.rule.feature))});
        at[i] = std::max(at[i], child);  // children come after their parent, and a leaf's are negative
        all_leaves &= child;
      }
    }
    from = at;
  };
  if (forest.sets.empty()) return walk([](const Rule& rule, uint32_t bin) { return rule.above(bin); });
  walk([sets = forest.sets.data()](const Rule& rule, uint32_t bin) {
    // A numeric rule reads a bit too, and ignores it, since a branch on the kind of rule would be taken at random.
    const uint32_t is_categorical = rule.is_categorical();
    const uint32_t bit = has_bit(sets + (rule.set & -is_categorical), bin & -is_categorical);
    return ((bit & is_categorical) | (uint32_t{rule.above(bin)} & ~is_categorical)) != 0;
  });
}

}  // namespace histboost
