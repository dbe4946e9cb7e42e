#include "core/boost/trainer.h"

#include <utility>

#include "core/base/error.h"
#include "core/boost/device.h"
#include "core/boost/predict.h"

namespace histboost {

Trainer::Trainer(Context& context, int device, Objective objective, Dataset data, Span<const double> base_score,
                 uint64_t seed)
    : context_(context), objective_(objective), random_(seed), backend_(make_backend(context, device)) {
  check_labels(objective_, data.info, data.name);
  const size_t outputs = count_outputs(objective_, data.info);
  std::vector<double> scores(base_score.begin(), base_score.end());
  if (scores.size() == 1) scores.resize(outputs, base_score[0]);
  if (!scores.empty() && scores.size() != outputs) {
    fail("`base_score` must have one value, or one for each of the ", outputs, " outputs, not ", scores.size(), ".");
  }
  start_ = starting_margins(context, objective_, data.info, scores);
  Scored& training = enrol(std::move(data));
  has_missing_ = find_missing(context, training.data.matrix);
  learner_ = backend_->make_learner(training.data.matrix, has_missing_, training.data.info, training.values);
  grower_ = std::make_unique<Grower>(training.data.matrix, has_missing_, *learner_);
}

Trainer::Scored& Trainer::enrol(Dataset data) {
  Buffer<double> values(data.info.rows * start_.size());
  start_margins(context_, start_, data.info.base_margins, values);
  return sets_.emplace_back(Scored{std::move(data), std::move(values), {}, nullptr});
}

void Trainer::watch(Dataset data, std::vector<FeatureMatch> matches) {
  const size_t targets = sets_.front().data.info.targets();
  if (data.info.targets() != targets) {
    fail("The labels of ", data.name, " have ", data.info.targets(), " column(s), and those of `data` ", targets, ".");
  }
  check_labels(objective_, data.info, data.name);
  Scored& set = enrol(std::move(data));
  set.matches = std::move(matches);
  set.margins = backend_->make_margins(set.data.matrix, set.values);
  watched_.push_back(&set);
}

void Trainer::watch_training_rows() { watched_.push_back(&sets_.front()); }

void Trainer::boost(const TreeParams& params) {
  const size_t first_tree = trees_.size();
  const Random round = random_.fork(first_tree / start_.size());
  learner_->compute_gradients(objective_);
  for (size_t output = 0; output < start_.size(); ++output) {
    GrownTree grown = grower_->grow(params, output, round.fork(output));
    learner_->add(grown);
    trees_.push_back(std::move(grown.tree));
  }
  for (Scored& set : sets_) {
    if (!set.margins) continue;
    BinnedForest forest;
    for (size_t t = first_tree; t < trees_.size(); ++t)
      bin_tree(trees_[t], set.data.matrix.cuts(), set.matches, forest);
    set.margins->add(forest);
  }
}

std::vector<double> Trainer::evaluate(Span<const Metric> metrics) {
  std::vector<double> scores;
  for (Scored* set : watched_) {
    (set->margins ? *set->margins : learner_->margins()).fetch();
    responses_.assign(set->values.begin(), set->values.end());
    to_responses(context_, objective_, responses_);
    for (const Metric& metric : metrics) scores.push_back(metric.score(context_, responses_, set->data.info));
  }
  return scores;
}

}  // namespace histboost
