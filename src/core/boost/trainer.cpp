#include "core/boost/trainer.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/boost/refit.h"
#include "core/distributed/distributed.h"
#include "core/exact/exact.h"
#include "core/tree/gradient_sampling.h"
#include "core/tree/updaters.h"

namespace histboost {

Trainer::Trainer(Context& context, Placement placement, const Objective& objective, BinnedMatrix matrix,
                 TrainingTask lesson, Group columns)
    : context_(context),
      lesson_(std::move(lesson)),
      columns_(columns),
      objectives_(lesson_.infos.size(), objective),
      backend_(backend_for(context, placement)) {
  add_set(std::move(matrix), lesson_.margins);
  for (const RowInfo& info : lesson_.infos) {
    const bool own = std::find(info.weights.begin(), info.weights.end(), 0) != info.weights.end();
    const bool any = info.share.group.largest<int>("comparing weights", own && !info.share.is_stand_in) != 0;
    has_idle_rows_.push_back(own || any);
  }
  make_learner();
}

Trainer::Trainer(Context& context, const Objective& objective, SortedColumns columns, TrainingTask lesson)
    : context_(context),
      lesson_(std::move(lesson)),
      objectives_(lesson_.infos.size(), objective),
      has_idle_rows_(lesson_.infos.size(), true),
      sorted_(std::move(columns)),
      has_missing_(sorted_->has_missing),
      learner_(exact::make_learner(context, *sorted_, lesson_)),
      grower_(std::make_unique<Grower>(sorted_->cuts, has_missing_, 1, *learner_)) {
  sets_.push_back({{}, lesson_.margins, nullptr});
}

Trainer::Set& Trainer::add_set(BinnedMatrix matrix, Span<double> values) {
  Set& set = sets_.emplace_back(Set{std::move(matrix), values, nullptr});
  if (!columns_.is_alone()) set.share.emplace(context_, columns_, set.matrix);
  return set;
}

const Cuts& Trainer::cuts(size_t set) const {
  if (sorted_) return sorted_->cuts;
  const Set& own = sets_.at(set);
  return own.share ? own.share->all_cuts() : own.matrix.cuts();
}

void Trainer::make_learner() {
  const Set& set = sets_.front();
  const Group rows = row_share().group;
  std::vector<uint8_t> lacks = find_missing(context_, set.matrix);
  if (row_share().is_stand_in) std::fill(lacks.begin(), lacks.end(), 0);
  rows.fold_each<uint8_t>("finding missing values", lacks, std::bit_or());
  has_missing_ = columns_.join<uint8_t>("finding missing values", lacks);

  const Span<const uint8_t> own(&has_missing_[set.share ? set.share->first_feature() : 0], lacks.size());
  std::unique_ptr<BinLearner> local = backend_->make_learner(set.matrix, own, lesson_);
  if (set.share) {
    learner_ = distributed::learn_by_columns(*set.share, std::move(local), lesson_.margins);
  } else if (!rows.is_alone()) {
    learner_ =
        distributed::learn_by_rows(context_, rows, std::move(local), set.matrix.layout(), own, lesson_.leaf_size);
  } else {
    learner_ = std::move(local);
  }
  grower_ = std::make_unique<Grower>(cuts(0), has_missing_, lesson_.leaf_size, *learner_);
}

void Trainer::follow(BinnedMatrix matrix, Span<double> margins) {
  Set& set = add_set(std::move(matrix), margins);
  set.margins =
      set.share ? distributed::margins_by_columns(*set.share, margins) : backend_->make_margins(set.matrix, margins);
}

void Trainer::rebin(std::vector<BinnedMatrix> matrices) {
  for (size_t i = 0; i < sets_.size(); ++i) margins_of(i).fetch(0, sets_[i].values.size());
  for (Set& set : sets_) set.margins.reset();
  grower_.reset();
  learner_.reset();
  for (size_t i = 0; i < sets_.size(); ++i) sets_[i].matrix = std::move(matrices.at(i));
  make_learner();
  for (size_t i = 1; i < sets_.size(); ++i) sets_[i].margins = backend_->make_margins(sets_[i].matrix, sets_[i].values);
}

void Trainer::start_round(size_t model, Random random, Span<const double> g, Span<const double> h) {
  model_ = model;
  random_ = random;
  has_gradients_ = !g.empty();
  if (!has_gradients_) return;
  if (g.size() != lesson_.cells() || h.size() != g.size()) fail("There must be a gradient for each row and output.");
  if (gradients_.size() == 0) gradients_ = Buffer<Gradient>(g.size());
  for (size_t cell = 0; cell < g.size(); ++cell) gradients_[cell] = weighted({g[cell], h[cell]}, 1);
}

Span<const Gradient> Trainer::gradients() {
  if (gradients_.size() == 0) gradients_ = Buffer<Gradient>(lesson_.cells());
  if (!std::exchange(has_gradients_, true)) {
    compute_gradients(context_, objectives_[model_], lesson_.infos[model_], fetch(0, model_), random_.fork(UINT32_MAX),
                      gradients_.data());
  }
  return gradients_;
}

void Trainer::cut_weights(Span<double> out) {
  const Span<const Gradient> all = gradients();
  std::fill(out.begin(), out.end(), 0);
  for (size_t first = 0; first < all.size(); first += out.size()) {
    for (size_t row = 0; row < out.size(); ++row) out[row] += all[first + row].h;
  }
  const double scale = 0x1p20 / row_share().group.largest("weighing rows", *std::max_element(out.begin(), out.end()));
  for (double& weight : out) weight = std::max(1.0, std::floor(weight * scale));
}

std::vector<Tree> Trainer::grow(const TreeParams& params, double weight) {
  if (!params.feature_weights.empty() && params.feature_weights.size() != has_missing_.size()) {
    fail("`feature_weights` must have a value for each column.");
  }
  const Objective& objective = objectives_[model_];
  if (params.samples_by_gradient) {
    gradients();
  } else if (has_gradients_ || !is_pointwise(objective)) {
    learner_->set_gradients(0, gradients());
  } else {
    learner_->compute_gradients(objective, model_);
  }
  // Trees grown side by side share their gradients and residuals, and so are averaged.
  TreeParams share = params;
  share.eta /= params.num_parallel_tree;
  const bool refits = leaf_quantile(objective, 0).has_value();
  const Span<const double> now = refits ? fetch(0, model_) : Span<double>();
  const std::vector<double> margins(now.begin(), now.end());

  std::vector<Tree> trees;
  for (size_t i = 0; i < lesson_.outputs() / lesson_.leaf_size * params.num_parallel_tree; ++i) {
    const size_t output = i / params.num_parallel_tree;
    const RowSample sample = sample_rows(params, output, random_.fork(i));
    GrownTree grown = grower_->grow(share, output, sample, random_.fork(i));
    if (refits) refit(grown, sample, margins, share.eta);
    if (refits) enforce_monotone(grown.tree, params.monotone_constraints);
    grown.tree.weight = weight;
    grown.binned.take_values(grown.tree);
    grown.binned.trees[0].output += static_cast<int32_t>(model_ * lesson_.outputs());
    learner_->add(grown);
    trees.push_back(std::move(grown.tree));
  }
  return trees;
}

RowSample Trainer::sample_rows(const TreeParams& params, size_t output, Random random) {
  const size_t rows = lesson_.rows();
  sampled_.resize(params.samples_by_gradient ? rows * lesson_.leaf_size : 0);
  if (sampled_.empty()) return {random, params.subsample, has_idle_rows_[model_], row_share().first_row};
  sample_by_gradient(context_, gradients().subspan(output * rows, sampled_.size()), lesson_.infos[model_],
                     params.subsample, random, sampled_);
  learner_->set_gradients(output, sampled_);
  return {random, 1, true};
}

void Trainer::refit(GrownTree& grown, const RowSample& sample, Span<const double> margins, double eta) {
  const Buffer<int32_t> leaves(lesson_.rows());
  learner_->margins().find_leaves(grown.binned, leaves);
  for (size_t row = 0; !sample.takes_all() && row < leaves.size(); ++row) {
    const bool is_idle =
        !sampled_.empty() && MaxGradient::of(&sampled_[row], leaves.size(), lesson_.leaf_size).is_zero();
    if (is_idle || !sample.draws(row)) leaves[row] = -1;
  }
  refit_leaves(context_, objectives_[model_], lesson_.infos[model_], margins, leaves, eta, grown.tree);
}

void Trainer::add(size_t set, size_t model, BinnedForest forest) {
  for (TreeRoot& tree : forest.trees) tree.output += static_cast<int32_t>(model * lesson_.outputs());
  margins_of(set).add(forest);
}

Span<double> Trainer::fetch(size_t set, size_t model) {
  margins_of(set).fetch(model * cells_of(set), cells_of(set));
  return sets_[set].values.subspan(model * cells_of(set), cells_of(set));
}

void Trainer::send(size_t set, size_t model) { margins_of(set).send(model * cells_of(set), cells_of(set)); }

}  // namespace histboost
