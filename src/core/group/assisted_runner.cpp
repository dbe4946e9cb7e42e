// Runs a group's models a round at a time, for objectives whose gradients, sampling or leaves need the host. The host's
// threads work out the gradients of all the models, a batch grows all their trees, and the threads then finish the
// round.

#include "core/boost/refit.h"
#include "core/group/batching.h"
#include "core/tree/sampling.h"
#include "core/tree/updaters.h"

namespace histboost {
namespace {

class AssistedRunner final : public HostRunner {
 public:
  AssistedRunner(Context& context, Cohorts& cohorts, std::unique_ptr<BatchLearner> learner)
      : HostRunner(context, cohorts), learner_(std::move(learner)) {}

  bool is_batch() const override { return true; }
  size_t models_at_once() const override { return models_in_a_batch(cohorts_); }
  size_t most_rounds(Scoring scoring) const override {
    return learner_->most_rounds() > 0 ? HostRunner::most_rounds(scoring) : 0;
  }

  TurnScores run(Span<const Turn> turns, Scoring scoring) override {
    forget_rounds();
    TurnScores scores(turns.size());
    for (size_t round = 0;; ++round) {
      std::vector<size_t> active;
      std::vector<BatchTurn> batch;
      for (size_t turn = 0; turn < turns.size(); ++turn) {
        if (round >= turns[turn].rounds) continue;
        const Model& model = cohorts_.trainee(turns[turn].model).model;
        active.push_back(turn);
        batch.push_back({turns[turn].model, 1, model_random(model), model.rounds});
      }
      if (active.empty()) return scores;
      find_gradients(batch);
      learner_->boost(batch);
      context_.for_each_job(active.size(), [&](Context& team, size_t i) {
        const auto [model, rounds] = turns[active[i]];
        finish_round(team, model);
        if (scoring == Scoring::remembered) remember_round(team, model, margins(0, model));
        if (scoring == Scoring::last && round + 1 < rounds) return;
        const auto fetch = [this, own = model] { return margins(0, own); };
        for (Evaluator& own : cohorts_.trainee(model).evaluators) own.score(team, fetch, nullptr, scores[active[i]]);
      });
    }
  }

  Span<const double> margins(size_t set, size_t model) override { return cohorts_.margins_of(set, model); }

 private:
  void find_gradients(Span<const BatchTurn> batch) {
    const auto find = [&](Context& team, size_t i) {
      const size_t model = batch[i].model;
      const Span<Gradient> gradients = learner_->gradients(model);
      cohorts_[cohorts_.cohort_of(model)].find_gradients(team, cohorts_.place_of(model), margins(0, model), gradients);
      const Trainee& own = cohorts_.trainee(model);
      for (size_t k = 0; own.tree_params.samples_by_gradient && k < own.model.outputs(); ++k) {
        const Span<Gradient> of_tree = gradients.subspan(k * own.info.rows, own.info.rows);
        sample_by_gradient(team, of_tree, own.info, own.tree_params.subsample, round_random(own.model).fork(k),
                           of_tree);
      }
    };
    if (!cohorts_.front().custom_objective) return context_.for_each_job(batch.size(), find);
    for (size_t i = 0; i < batch.size(); ++i) find(context_, i);
  }

  void finish_round(Context& team, size_t model) {
    Cohort& cohort = cohorts_[cohorts_.cohort_of(model)];
    Trainee& trainee = cohorts_.trainee(model);
    const size_t rows = trainee.info.rows;
    const Span<double> all_margins = cohorts_.margins_of(0, model);
    const Buffer<int32_t> leaves(rows);
    for (size_t output = 0; output < cohort.outputs(); ++output) {
      RestatedTree found = restate(*learner_, cohort, learner_->root(model, output), output);
      renumber(found.ids, learner_->leaves(model).subspan(output * rows, rows), leaves);
      revise_leaves(team, model, leaves, found.tree);
      double* own = &all_margins[output * rows];
      for (size_t row = 0; row < rows; ++row) own[row] += found.tree.values[leaves[row]];
      if (trainee.keeps_trees) trainee.model.forest.append(found.tree);
    }
    cohort.count_round(cohorts_.place_of(model));
  }

  // From the batch's names for nodes to their places among its `ids`.
  static void renumber(const std::vector<int32_t>& ids, Span<const int32_t> from, Span<int32_t> to) {
    const auto [lowest, highest] = std::minmax_element(ids.begin(), ids.end());
    const Buffer<int32_t> places(*highest - *lowest + 1);
    for (size_t i = 0; i < ids.size(); ++i) places[ids[i] - *lowest] = static_cast<int32_t>(i);
    for (size_t row = 0; row < to.size(); ++row) to[row] = places[from[row] - *lowest];
  }

  void revise_leaves(Context& team, size_t model, Span<const int32_t> leaves, Tree& tree) {
    const Trainee& trainee = cohorts_.trainee(model);
    const Span<const double> before = margins(0, model);
    const TreeParams& params = trainee.tree_params;
    if (leaf_quantile(trainee.objective, 0)) {
      const bool by_gradient = params.samples_by_gradient;
      const RowSample sample(round_random(trainee.model).fork(tree.output), by_gradient ? 1 : params.subsample, false);
      const Span<Gradient> gradients = learner_->gradients(model).subspan(tree.output * leaves.size(), leaves.size());
      std::vector<int32_t> sampled(leaves.begin(), leaves.end());
      leave_out_unsampled(sample, by_gradient ? gradients : Span<Gradient>(), sampled);
      refit_leaves(team, trainee.objective, trainee.info, before, sampled, params.eta, tree);
      enforce_monotone(tree, params.monotone_constraints);
    }
    if (trainee.model.params.flag("balance_totals")) balance_totals(team, trainee.info, before, leaves, tree);
  }

  std::unique_ptr<BatchLearner> learner_;
};

}  // namespace

std::unique_ptr<Runner> make_assisted_runner(Context& context, Cohorts& cohorts) {
  // One model's own learner can do most of these steps on the device. Parallel trees would each need their leaves.
  const Cohort& first = cohorts.front();
  if (cohorts.models() == 1 || first.sets.size() > 1 || !cohorts.are_all(has_plain_trees)) return nullptr;
  if (first.model().trees_per_round() != first.outputs()) return nullptr;
  std::unique_ptr<BatchLearner> learner = start_batch(context, cohorts, true);
  return learner ? std::make_unique<AssistedRunner>(context, cohorts, std::move(learner)) : nullptr;
}

}  // namespace histboost
