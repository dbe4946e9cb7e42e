// Runs a group's models as one batch on a GPU. The host only restates the trees that are kept, and works out any scores
// that are not the mean of a loss.

#include "core/boost/margin_cache.h"
#include "core/group/batching.h"

namespace histboost {
namespace {

// Whether a device can do all of the model's rounds by itself.
bool has_plain_rounds(const Trainee& trainee) {
  return has_plain_trees(trainee) && is_pointwise(trainee.objective) && !revises_leaves(trainee);
}

// The link under which a device can add up all of an evaluator's metrics, if there is one.
std::optional<Link> link_for_sums(const Evaluator& evaluator, size_t outputs) {
  const bool has_classes = std::holds_alternative<Softmax>(evaluator.objective());
  for (const Metric& metric : evaluator.metrics()) {
    if (!metric.mean || metric.mean->is_of_classes != has_classes) return std::nullopt;
  }
  if (evaluator.set() != 0 || (outputs > 1 && !has_classes)) return std::nullopt;
  return has_classes ? Link::identity : plain_link(evaluator.objective());
}

bool is_scored_on_device(const Cohort& cohort) {
  const std::vector<Evaluator>& evaluators = cohort.trainees[0].evaluators;
  return std::all_of(evaluators.begin(), evaluators.end(),
                     [&](const Evaluator& own) { return link_for_sums(own, cohort.outputs()).has_value(); });
}

class BatchRunner final : public Runner {
 public:
  BatchRunner(Context& context, Cohorts& cohorts, std::unique_ptr<BatchLearner> learner)
      : context_(context), cohorts_(cohorts), learner_(std::move(learner)) {
    Cohort& first = cohorts.front();
    if (first.sets.size() > 1) backend_ = make_backend(context);
    for (size_t set = 1; set < first.sets.size(); ++set) {
      const size_t features = first.model().schema.size_with_derived();
      caches_.emplace_back(context, first.sets[set], first.margins[set], features, first.outputs()).keep_on(*backend_);
    }
  }

  bool is_batch() const override { return true; }
  size_t models_at_once() const override { return models_in_a_batch(cohorts_); }

  size_t most_rounds(Scoring scoring) const override {
    if (!cohorts_.are_all(has_plain_rounds)) return 0;
    // Other datasets' margins are known only for the last round.
    return smaller(learner_->most_rounds(), caches_.empty() || scoring == Scoring::last ? SIZE_MAX : 1);
  }

  TurnScores run(Span<const Turn> turns, Scoring scoring) override {
    std::vector<BatchTurn> batch;
    for (const auto [model, rounds] : turns) {
      const Model& own = cohorts_.trainee(model).model;
      batch.push_back({model, rounds, model_random(own), own.rounds});
    }
    learner_->boost(batch);
    take_trees(turns);
    return is_scored_on_device(cohorts_.front()) ? score_on_device(turns, scoring) : score_on_host(turns, scoring);
  }

  Span<const double> margins(size_t set, size_t model) override {
    if (set > 0) return caches_.at(set - 1).fetch(model);
    learner_->fetch({model}, cohorts_.margins_of(0, model));
    return cohorts_.margins_of(0, model);
  }

  void keep_held_out(Span<const Moment> moments) override { learner_->keep(moments); }

  std::vector<double> take_held_out(size_t model) override {
    learner_->fetch_kept(model, cohorts_.margins_of(0, model));
    std::vector<double> kept;
    take_rows(context_, cohorts_.margins_of(0, model), cohorts_.front().info(0).rows, cohorts_.trainee(model).held_out,
              kept);
    return kept;
  }

 private:
  void take_trees(Span<const Turn> turns) {
    struct Wanted {
      size_t model;
      size_t index;
    };
    const size_t per_round = cohorts_.front().model().trees_per_round();
    const size_t per_output = per_round / cohorts_.front().outputs();
    std::vector<Wanted> wanted;
    std::vector<size_t> firsts;
    for (const auto [model, rounds] : turns) {
      firsts.push_back(wanted.size());
      for (size_t i = 0; cohorts_.trainee(model).keeps_trees && i < rounds * per_round; ++i)
        wanted.push_back({model, i});
    }
    firsts.push_back(wanted.size());

    std::vector<Tree> trees(wanted.size());
    context_.parallel_blocks(trees.size(), 8, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; ++i) {
        const auto [model, index] = wanted[i];
        trees[i] = restate(*learner_, cohorts_[cohorts_.cohort_of(model)], learner_->root(model, index),
                           index % per_round / per_output)
                       .tree;
      }
    });
    for (MarginCache& cache : caches_) cache.add(0, each_of(trees));
    context_.parallel_blocks(turns.size(), trees.empty() ? turns.size() : 1, [&](size_t begin, size_t end, int) {
      for (size_t turn = begin; turn < end; ++turn) {
        Model& model = cohorts_.trainee(turns[turn].model).model;
        for (size_t i = firsts[turn]; i < firsts[turn + 1]; ++i) model.forest.append(trees[i]);
        model.rounds += turns[turn].rounds;
      }
    });
  }

  double total_weight(const Evaluator& evaluator) {
    const auto [found, is_new] = total_weights_.try_emplace(evaluator.rows().data());
    if (is_new) found->second = histboost::total_weight(context_, evaluator.info());
    return found->second;
  }

  TurnScores score_on_device(Span<const Turn> turns, Scoring scoring) {
    std::vector<LossSum> sums;
    TurnScores scores(turns.size());  // which first hold the weights to divide by
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      const auto [model, rounds] = turns[turn];
      for (size_t ago = scoring == Scoring::last ? 1 : rounds; ago-- > 0;) {
        for (const Evaluator& evaluator : cohorts_.trainee(model).evaluators) {
          const Link link = link_for_sums(evaluator, cohorts_.front().outputs()).value_or(Link::identity);
          for (const Metric& metric : evaluator.metrics()) {
            sums.push_back({{model, ago}, evaluator.rows(), metric.mean.value_or(MeanLoss()), link});
            scores[turn].push_back(total_weight(evaluator));
          }
        }
      }
    }
    const std::vector<double> totals = learner_->sum_losses(sums, cohorts_.front().info(0).weights);
    size_t next = 0;
    for (std::vector<double>& own : scores) {
      for (double& score : own) score = sums[next].mean.score(totals[next] / score), ++next;
    }
    return scores;
  }

  TurnScores score_on_host(Span<const Turn> turns, Scoring scoring) {
    TurnScores scores(turns.size());
    std::mutex device;
    const auto score_turn = [&](Context& context, size_t turn) {
      const size_t model = turns[turn].model;
      for (size_t ago = scoring == Scoring::last ? 1 : turns[turn].rounds; ago-- > 0;) {
        bool is_fetched = false;
        for (Evaluator& evaluator : cohorts_.trainee(model).evaluators) {
          const auto fetch = [&]() -> Span<const double> {
            const std::lock_guard lock(device);
            if (evaluator.set() > 0) return margins(evaluator.set(), model);
            if (!std::exchange(is_fetched, true)) learner_->fetch({model, ago}, cohorts_.margins_of(0, model));
            return cohorts_.margins_of(0, model);
          };
          evaluator.score(context, fetch, nullptr, scores[turn]);
        }
      }
    };
    context_.for_each_job(turns.size(), score_turn);
    return scores;
  }

  Context& context_;
  Cohorts& cohorts_;
  std::unique_ptr<BatchLearner> learner_;
  std::map<const int32_t*, double> total_weights_;  // by the rows that are scored

  // For the other datasets of a model that is trained alone.
  std::unique_ptr<Backend> backend_;
  std::deque<MarginCache> caches_;
};

}  // namespace

std::unique_ptr<Runner> make_batch_runner(Context& context, Cohorts& cohorts) {
  const Cohort& first = cohorts.front();
  const bool takes_sets = first.sets.size() == 1 || (cohorts.models() == 1 && first.trainees[0].keeps_trees);
  if (!takes_sets || first.custom_objective || !cohorts.are_all(has_plain_rounds)) return nullptr;
  // With one tree a round, waiting for the host's scores would take longer than the batch saves.
  const bool is_one_tree = cohorts.models() == 1 && first.model().trees_per_round() == 1;
  if (is_one_tree && (first.sets.size() > 1 || !is_scored_on_device(first))) return nullptr;
  std::unique_ptr<BatchLearner> learner = start_batch(context, cohorts, false);
  return learner ? std::make_unique<BatchRunner>(context, cohorts, std::move(learner)) : nullptr;
}

}  // namespace histboost
