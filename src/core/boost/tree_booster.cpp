#include "core/boost/tree_booster.h"

#include "core/boost/refit.h"
#include "core/tree/sampling.h"
#include "core/tree/updaters.h"

namespace histboost {

void TreeBooster::boost() {
  Model& model = current().model;
  std::vector<Tree> trees;
  if (!cohort_.revised) {
    trees = grow_round(1);
  } else if (model.rounds < cohort_.revised->rounds) {
    while (trees.size() < model.trees_per_round())
      trees.push_back(cohort_.revised->forest[model.forest.size() + trees.size()]);
    apply_updaters(trees);
  } else {
    fail("`nrounds` is more than the ", model.rounds, model.rounds == 1 ? " round" : " rounds",
         " that `xgb_model` has to update.");
  }
  if (!current().keeps_trees && !reads_earlier_trees()) return;
  for (const Tree& tree : trees) model.forest.append(tree);
}

std::vector<Tree> TreeBooster::grow_round(double weight) {
  if (cohort_.uses_method("approx")) rebin_by_hessians();
  // A tree that has just been grown has nothing to prune, unless it is refreshed first.
  if (!current().model.params.lists("updater", "refresh")) {
    std::vector<Tree> trees = grow_trees(weight);
    for (size_t set = 1; set < caches_.size(); ++set) cache(set).add(round_.trainee, each_of(trees));
    return trees;
  }
  std::vector<Tree> trees = grow_trees(0);  // weighing nothing for now, they leave the margins as they are
  for (Tree& tree : trees) tree.weight = weight;
  apply_updaters(trees);
  return trees;
}

// `num_parallel_tree` trees for the first output, then for the second, and so on. They go into the training margins.
std::vector<Tree> TreeBooster::grow_trees(double weight) {
  const TreeParams& params = current().tree_params;
  std::vector<Tree> trees(current().model.trees_per_round());
  if (has_crew_for(trees.size())) {
    grow_with_crew(weight, trees);
    return trees;
  }
  if (!round_.streak.has_previous) begun_.reset();
  if (!begun_) prepare_gradients();
  expect_roots();

  // Parallel trees are all refitted to the margins as they are before the first.
  std::vector<double> margins_before;
  if (leaf_quantile(current().objective, 0) && params.num_parallel_tree > 1) {
    const Span<const double> now = margins(0, round_.trainee);
    margins_before.assign(now.begin(), now.end());
  }
  for (size_t i = 0; i < trees.size(); ++i) trees[i] = grow_tree(i, weight, margins_before, true);
  return trees;
}

void TreeBooster::grow_with_crew(double weight, std::vector<Tree>& trees) {
  // Trees that share an output must be added in order, so those are added when they are all there.
  const bool adds_each = current().tree_params.num_parallel_tree == 1;
  const Span<const Gradient> gradients = host_gradients();
  learner_->borrow_gradients(gradients);
  expect_roots();
  std::atomic<size_t> next = 0;
  context_.parallel_for(crew_->size(), [&](size_t member, int) {
    TreeBooster& booster = *(*crew_)[member].booster;
    booster.round_ = round_;
    booster.learner_->borrow_gradients(gradients);
    booster.learner_->borrow_roots(*learner_);
    for (size_t i = next++; i < trees.size(); i = next++) trees[i] = booster.grow_tree(i, weight, {}, adds_each);
  });
  if (!adds_each) cache(0).add(round_.trainee, each_of(trees));
}

// The round's tree with this `index`, from the learner's gradients.
Tree TreeBooster::grow_tree(size_t index, double weight, Span<const double> margins_before, bool adds) {
  const size_t output = index / current().tree_params.num_parallel_tree;
  const TreeParams& params = current().params_for(output);
  const size_t column = round_.trainee * task_.outputs + output;
  const RowSample sample = begun_ ? *std::exchange(begun_, std::nullopt) : begin_tree(index, round_.random);
  const bool stays = adds && weight == 1 && !params.prunes && !revises_leaves(current());
  const bool is_added = learner_->take_tree(stays ? std::optional(column) : std::nullopt);
  if (is_added) begin_next_tree(index);
  GrownTree grown = grower_->grow(params, output, sample, round_.random.fork(index));
  if (leaf_quantile(current().objective, 0)) {
    refit(grown, sample, margins_before, params.eta);
    enforce_monotone(grown.tree, params.monotone_constraints);
  }
  grown.tree.weight = weight;
  if (current().model.params.flag("balance_totals")) balance(grown);
  if (adds && !is_added) {
    grown.binned.resize(grown.tree.nodes.size(), grown.tree.leaf_size);
    grown.binned.copy_values(grown.tree, 0);
    grown.binned.trees[0].output = static_cast<int32_t>(column);
    learner_->add(grown);
  }
  return cohort_.columns.to_model(std::move(grown.tree));
}

// Draws the rows of the tree with this `index` in a round, and tells the learner of it.
RowSample TreeBooster::begin_tree(size_t index, Random round) {
  const size_t output = index / current().tree_params.num_parallel_tree;
  const TreeParams& params = current().params_for(output);
  const RowSample sample = sample_rows(params, output, round.fork(index));
  learner_->begin_tree({params, output, sample, round.fork(index)});
  return sample;
}

// Keeps a device busy while the host reads the tree with this `index` back. The next round's first tree can be begun
// only if the device finds the gradients, and nothing else will change the margins first.
void TreeBooster::begin_next_tree(size_t index) {
  const Model& model = current().model;
  if (index + 1 < model.trees_per_round()) {
    begun_ = begin_tree(index + 1, round_.random);
  } else if (round_.streak.has_next && !reads_earlier_trees() && compute_in_learner()) {
    begun_ = begin_tree(0, round_random(model, 1));
  }
}

// Returns whether the learner could work the gradients out.
bool TreeBooster::compute_in_learner() {
  const Objective& objective = current().objective;
  if (!needs_gradients() || samples_on_host(current().tree_params)) return false;
  if (const auto* ranking = std::get_if<LambdaRank>(&objective)) return learner_->compute_ranking_gradients(*ranking);
  if (is_pointwise(objective)) learner_->compute_gradients(objective, round_.trainee);
  return is_pointwise(objective);
}

void TreeBooster::prepare_gradients() {
  if (compute_in_learner()) return;
  const Span<const Gradient> gradients = host_gradients();
  // A tree that is sampled on the host sets its own, but cut points are never sampled.
  if (!samples_on_host(current().params_for(task_.outputs - 1))) learner_->set_gradients(0, gradients);
}

void TreeBooster::expect_roots() {
  const TreeParams& params = current().tree_params;
  if (params.subsample == 1 && !params.samples_by_gradient) learner_->expect_roots(params.colsample_bytree);
}

// A learner samples by gradient in place. That would not do for a second tree, or tell a refit which rows were kept.
bool TreeBooster::samples_on_host(const TreeParams& params) {
  return params.samples_by_gradient && (!learner_->can_sample_by_gradient() || params.num_parallel_tree > 1 ||
                                        leaf_quantile(current().objective, 0).has_value());
}

DeviceRows* TreeBooster::device_rows(size_t set) {
  const bool is_whole = cohort_.trainees.size() == 1 && task_.infos[0].weights.data() == cohort_.info(0).weights.data();
  return is_whole && context_.across_rows().is_alone() ? cache(set).device_rows() : nullptr;
}

RowSample TreeBooster::sample_rows(const TreeParams& params, size_t output, Random random) {
  const RowInfo& info = current().info;
  sampled_.resize(samples_on_host(params) ? info.rows * task_.leaf_size : 0);
  if (!params.samples_by_gradient) return {random, params.subsample, current().has_idle_rows, info.first_row};
  if (!samples_on_host(params)) {
    learner_->sample_by_gradient(output, params.subsample, random);
    return {random, 1, true};
  }
  sample_by_gradient(context_, host_gradients().subspan(output * info.rows, sampled_.size()), info, params.subsample,
                     random, sampled_);
  learner_->set_gradients(output, sampled_);
  return {random, 1, true};
}

// With no `before`, to the margins as they are.
void TreeBooster::refit(GrownTree& grown, const RowSample& sample, Span<const double> before, double eta) {
  const bool is_plain = before.empty() && sampled_.empty() && task_.leaf_size == 1 && !cohort_.has_graded_weights;
  if (DeviceRows* rows = is_plain ? device_rows(0) : nullptr) {
    const double alpha = leaf_quantile(current().objective, grown.tree.output).value_or(0.5);
    return set_leaves(rows->leaf_quantiles(grown.binned, grown.tree.output, sample, alpha), eta, 0, grown.tree);
  }
  const Buffer<int32_t> leaves(task_.rows());
  learner_->margins().find_leaves(grown.binned, leaves);
  if (!sample.takes_all()) leave_out_unsampled(sample, sampled_, leaves);
  refit_leaves(context_, current().objective, current().info, before.empty() ? margins(0, round_.trainee) : before,
               leaves, eta, grown.tree);
}

void TreeBooster::balance(GrownTree& grown) {
  const Buffer<int32_t> leaves(task_.rows());
  learner_->margins().find_leaves(grown.binned, leaves);
  balance_totals(context_, current().info, margins(0, round_.trainee), leaves, grown.tree);
}

// Puts a round's trees through `refresh` and `prune` as the parameters list them, and adds them to all the margins.
void TreeBooster::apply_updaters(std::vector<Tree>& trees) {
  const Params& params = current().model.params;
  const TreeParams tree_params(params);
  const Buffer<int32_t> leaves(task_.rows());
  for (const std::string& updater : params["updater"].texts) {
    for (Tree& tree : trees) {
      if (updater == "prune") tree = prune(tree, tree_params);
      if (updater != "refresh") continue;
      cache(0).find_leaves(tree, leaves);
      refresh(tree, leaves, host_gradients(), tree_params, params.flag("refresh_leaf"));
    }
  }
  for (MarginCache& cache : caches_) cache.add(round_.trainee, each_of(trees));
}

}  // namespace histboost
