#include "core/boost/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/boost/predict.h"

namespace histboost {

Trainer::Trainer(Context& context, Placement placement, Objective objective, Dataset data,
                 Span<const double> base_score, uint64_t seed)
    : context_(context), objective_(objective), random_(seed), backend_(backend_for(context, placement)) {
  check_labels(objective_, data.info, data.name);
  const size_t outputs = count_outputs(objective_, data.info);
  std::vector<double> scores(base_score.begin(), base_score.end());
  if (scores.size() == 1) scores.resize(outputs, base_score[0]);
  if (!scores.empty() && scores.size() != outputs) {
    fail("`base_score` must have one value, or one for each of the ", outputs, " outputs, not ", scores.size(), ".");
  }
  start_ = starting_margins(context, objective_, data.info, scores);
  enrol(std::move(data));
  make_learner();
}

void Trainer::make_learner() {
  Scored& training = sets_.front();
  has_missing_ = find_missing(context_, training.data.matrix);
  learner_ = backend_->make_learner(training.data.matrix, has_missing_, training.data.info, training.values);
  grower_ = std::make_unique<Grower>(training.data.matrix, has_missing_, *learner_);
}

void Trainer::fetch(Scored& set) { (set.margins ? *set.margins : learner_->margins()).fetch(); }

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

void Trainer::cut_weights(Span<double> out) {
  Scored& training = sets_.front();
  fetch(training);
  const Buffer<Gradient> gradients(training.values.size());
  compute_gradients(context_, objective_, training.data.info, training.values, gradients.data());
  std::fill(out.begin(), out.end(), 0);
  for (size_t first = 0; first < gradients.size(); first += out.size()) {
    for (size_t row = 0; row < out.size(); ++row) out[row] += gradients[first + row].h;
  }
  const double scale = 0x1p20 / *std::max_element(out.begin(), out.end());
  for (double& weight : out) weight = std::max(1.0, std::floor(weight * scale));
}

void Trainer::rebin(std::vector<BinnedMatrix> matrices) {
  for (Scored& set : sets_) fetch(set);
  for (Scored& set : sets_) set.margins.reset();
  grower_.reset();
  learner_.reset();
  for (size_t i = 0; i < sets_.size(); ++i) sets_[i].data.matrix = std::move(matrices.at(i));
  make_learner();
  for (size_t i = 1; i < sets_.size(); ++i)
    sets_[i].margins = backend_->make_margins(sets_[i].data.matrix, sets_[i].values);
}

void Trainer::boost(const TreeParams& params, size_t number) {
  if (!params.feature_weights.empty() && params.feature_weights.size() != has_missing_.size()) {
    fail("`feature_weights` must have a value for each column.");
  }
  const size_t first_tree = trees_.size();
  const Random round = random_.fork(number);
  learner_->compute_gradients(objective_);
  // Trees grown side by side share their gradients, and so are averaged.
  TreeParams share = params;
  share.eta /= params.num_parallel_tree;
  for (size_t i = 0; i < start_.size() * params.num_parallel_tree; ++i) {
    GrownTree grown = grower_->grow(share, i / params.num_parallel_tree, round.fork(i));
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
    fetch(*set);
    responses_.assign(set->values.begin(), set->values.end());
    to_responses(context_, objective_, responses_);
    for (const Metric& metric : metrics) scores.push_back(metric.score(context_, responses_, set->data.info));
  }
  return scores;
}

}  // namespace histboost
