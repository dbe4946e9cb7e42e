#pragma once

#include "core/boost/tree_booster.h"

namespace histboost {

// The trees that the model's next round drops.
inline std::vector<int32_t> dropped_trees(const Model& model) {
  const Params& params = model.params;
  const Random random = round_random(model).fork(kDropoutDraws);
  const size_t trees = model.forest.size();
  if (trees == 0 || random.uniform(0) < params.number("skip_drop")) return {};

  std::vector<double> chances(trees, 1);
  if (params.text("sample_type") == "weighted") std::copy_n(model.forest.weights().data(), trees, chances.begin());
  std::vector<double> passed(trees);
  std::partial_sum(chances.begin(), chances.end(), passed.begin());
  const double expected = params.number("rate_drop") * static_cast<double>(trees);
  std::vector<int32_t> dropped;
  for (size_t i = 0; i < trees; ++i) {
    if (random.uniform(i + 2) < expected * chances[i] / passed.back()) dropped.push_back(static_cast<int32_t>(i));
  }
  if (!dropped.empty() || !params.flag("one_drop")) return dropped;
  const auto one = std::lower_bound(passed.begin(), passed.end() - 1, random.uniform(1) * passed.back());
  return {static_cast<int32_t>(one - passed.begin())};
}

// DART (Rashmi and Gilad-Bachrach, 2015): each round is grown with some of the earlier trees dropped, and then shares
// their weight. Only the dropped trees are walked again, so a round's cost goes with their number.
class DartBooster final : public TreeBooster {
 public:
  using TreeBooster::TreeBooster;

  std::unique_ptr<Booster> fork(Context& context) const override {
    return std::make_unique<DartBooster>(context, cohort_, this);
  }

 private:
  bool reads_earlier_trees() const override { return true; }

  void boost() override {
    Model& model = current().model;
    const std::vector<int32_t> dropped = dropped_trees(model);
    if (dropped.empty() || cohort_.revised) return TreeBooster::boost();

    const double shares = model.params.text("normalize_type") == "tree" ? static_cast<double>(dropped.size()) : 1;
    const double weight = 1 / (shares + model.params.number("eta") / static_cast<double>(model.trees_per_round()));
    const double kept = shares * weight;  // the part of its weight that a dropped tree keeps
    const auto add_dropped = [&](size_t set, double factor) {
      std::vector<Tree> trees;
      for (const int32_t index : dropped) trees.emplace_back(model.forest[index]).weight *= factor;
      cache(set).add(round_.trainee, each_of(trees));
    };

    add_dropped(0, -1);
    const std::vector<Tree> trees = grow_round(weight);
    for (size_t set = 0; set < cohort_.sets.size(); ++set) add_dropped(set, set == 0 ? kept : kept - 1);
    for (const int32_t index : dropped) model.forest.set_weight(index, kept * model.forest.weights()[index]);
    for (const Tree& tree : trees) model.forest.append(tree);
  }
};

}  // namespace histboost
