#include "core/group/batching.h"

#include "core/gpu/gpu.h"
#include "core/tree/raw_splits.h"

namespace histboost {

bool has_plain_trees(const Trainee& trainee) {
  const Params& params = trainee.model.params;
  const std::string& method = params.text("tree_method");
  return params.text("booster") == "gbtree" && trainee.model.leaf_size() == 1 && !params.lists("updater", "refresh") &&
         method != "approx" && method != "exact" && !trainee.later_params;
}

size_t models_in_a_batch(const Cohorts& cohorts) {
  constexpr size_t kTrees = 1024;
  return larger<size_t>(kTrees / cohorts.front().model().trees_per_round(), 1);
}

std::unique_ptr<BatchLearner> start_batch(Context& context, Cohorts& cohorts, bool is_assisted) {
  const bool is_alone = context.across_rows().is_alone() && context.across_columns().is_alone();
  if (context.placement().ordinal < 0 || !is_alone || !cohorts.front().is_new) return nullptr;
  std::vector<BatchModel> models;
  for (size_t i = 0; i < cohorts.models(); ++i) {
    const Trainee& trainee = cohorts.trainee(i);
    models.push_back({&cohorts[cohorts.cohort_of(i)].sets[0].binned(), is_assisted ? nullptr : &trainee.objective,
                      &trainee.info, &trainee.tree_params, cohorts.margins_of(0, i), trainee.has_idle_rows,
                      is_assisted || trainee.keeps_trees});
  }
  return gpu::make_batch(context, models);
}

// Nodes are numbered a level after another, as the grower numbers them.
RestatedTree restate(const BatchLearner& learner, const Cohort& cohort, int32_t root, size_t output) {
  const Cuts& cuts = cohort.sets[0].binned().cuts();
  const RawSplits raw_splits(cuts, cohort.has_missing);
  Tree tree{static_cast<int32_t>(output), 1, 1, {}, {}};
  std::vector<int32_t> ids{root};
  for (size_t i = 0; i < ids.size(); ++i) {
    const BatchNode found = learner.node(ids[i]);
    Node& node = tree.nodes.emplace_back();
    node.cover = found.cover;
    tree.values.push_back(found.value);
    if (found.left < 0) continue;
    Split split{found.split, {}, {}, {}};
    if (const FeatureCuts& own = cuts[split.feature]; own.categorical()) {
      split.right_bins.assign(found.right_bins, found.right_bins + bit_words(own.bins() + 1));
    }
    raw_splits.settle_missing(split);
    raw_splits.describe(split, node);
    node.gain = found.gain;
    node.left = static_cast<int32_t>(ids.size());
    node.right = node.left + 1;
    ids.insert(ids.end(), {found.left, found.left + 1});
  }
  return {std::move(tree), std::move(ids)};
}

}  // namespace histboost
