#pragma once

#include "core/boost/tree_booster.h"

namespace histboost {

// DART (Rashmi and Gilad-Bachrach, 2015): each round is grown with some of the earlier trees dropped, and then shares
// their weight. Only the dropped trees are walked again, so a round's cost goes with their number.
class DartBooster final : public TreeBooster {
 public:
  using TreeBooster::TreeBooster;

 private:
  void boost() override;
};

// The trees that the model's next round drops.
std::vector<int32_t> dropped_trees(const Model& model);

}  // namespace histboost
