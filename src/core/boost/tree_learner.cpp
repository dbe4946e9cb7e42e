// How a tree booster comes by its learner and its grower, and by a crew if a round has several trees.

#include "core/base/teams.h"
#include "core/boost/tree_booster.h"
#include "core/boost/tree_setup.h"
#include "core/distributed/by_columns.h"
#include "core/distributed/by_rows.h"

namespace histboost {

TreeBooster::TreeBooster(Context& context, Cohort& cohort, const TreeBooster* original)
    : Booster(context, cohort), task_{{}, cohort.margins[0], cohort.outputs(), cohort.model().leaf_size()} {
  for (const Trainee& trainee : cohort.trainees) task_.infos.push_back(trainee.info);
  const size_t features = cohort.model().schema.size_with_derived();
  for (size_t set = 0; set < cohort.sets.size(); ++set) {
    caches_.emplace_back(context, cohort.sets[set], cohort.margins[set], features, task_.outputs);
  }
  if (cohort.uses_method("exact")) {
    start_on_sorted_columns();
  } else {
    backend_ = make_backend(context);
    start_on_bins(original);
  }

  // The margins of a model that is trained further begin with its trees so far.
  for (size_t set = 0; set < caches_.size() && original == nullptr && !cohort.is_new; ++set) {
    for (size_t i = 0; i < cohort.trainees.size(); ++i) {
      const Forest& so_far = cohort.model(i).forest;
      if (so_far.size() > 0) cache(set).add(i, [&](const auto& visit) { so_far.for_each(0, so_far.size(), visit); });
    }
  }
}

bool TreeBooster::can_fork() const {
  return learner_->can_fork() && !cohort_.revised && !cohort_.uses_method("approx");
}

void TreeBooster::start_on_bins(const TreeBooster* original) {
  const BinnedMatrix& matrix = cohort_.sets[0].binned();
  const distributed::ColumnShare* share = cache(0).column_share();
  learner_ = original != nullptr ? original->learner_->fork(context_) : make_learner(matrix, share);
  start_grower(share != nullptr ? share->all_cuts() : matrix.cuts());
  for (size_t set = 1; set < caches_.size(); ++set) cache(set).keep_on(*backend_);
}

// Ranks each run the same grower, over a learner that wraps their own back end's.
std::unique_ptr<Learner> TreeBooster::make_learner(const BinnedMatrix& matrix, const distributed::ColumnShare* share) {
  const Span<const uint8_t> own(&cohort_.has_missing[share != nullptr ? share->first_feature() : 0],
                                matrix.cuts().size());
  std::unique_ptr<BinLearner> local = task_.rows() > 0 ? backend_->make_learner(matrix, own, task_)
                                                       : std::make_unique<distributed::NoRows>(matrix, task_.leaf_size);
  if (share != nullptr)
    return std::make_unique<distributed::ColumnSplitLearner>(*share, std::move(local), task_.margins);
  if (context_.across_rows().is_alone()) return local;
  return std::make_unique<distributed::RowSplitLearner>(context_, std::move(local), matrix.layout(), own,
                                                        task_.leaf_size);
}

// The exact method's thresholds fit no other dataset's bins, so their margins stay on the host.
void TreeBooster::start_on_sorted_columns() {
  const auto& sorted = sorted_.emplace(exact::sort_columns(context_, *cohort_.sets[0].values));
  if (sorted.rows != task_.rows()) fail("The matrix is damaged: rows are absent.");
  if (sorted.cuts.size() != cohort_.model().schema.size_with_derived())
    fail("The matrix is damaged: columns are absent.");
  cohort_.has_missing = sorted.has_missing;
  learner_ = exact::make_learner(context_, sorted, task_);
  start_grower(sorted.cuts);
}

void TreeBooster::start_grower(const Cuts& cuts) {
  grower_ = std::make_unique<Grower>(cuts, cohort_.has_missing, task_.leaf_size, *learner_);
  cache(0).keep_with(learner_->margins(), cuts);
}

// A tree that is balanced depends on those before it, and one that samples by gradient changes the gradients.
bool TreeBooster::has_crew_for(size_t trees) {
  const Trainee& trainee = current();
  if (trees == 1 || trainee.tree_params.samples_by_gradient || trainee.model.params.flag("balance_totals"))
    return false;
  if (!crew_) {
    const Teams teams =
        can_fork() ? Workload{trees, 1, 1, tree_cells(cohort_)}.best_teams(context_.threads()) : Teams();
    crew_.emplace();
    while (teams.count > 1 && crew_->size() < teams.count) crew_->emplace_back(context_, teams.size, *this);
  }
  return !crew_->empty();
}

// The approximate method balances the bins by the rows' hessians, and so bins again whenever those change.
void TreeBooster::rebin_by_hessians() {
  const Span<const Gradient> gradients = host_gradients();
  std::vector<double> weights(task_.rows());
  for (size_t first = 0; first < gradients.size(); first += weights.size()) {
    for (size_t row = 0; row < weights.size(); ++row) weights[row] += gradients[first + row].h;
  }
  // As whole numbers from 1 to about 2^20, they add up to the same in any order.
  const double own_top = weights.empty() ? 0 : *std::max_element(weights.begin(), weights.end());
  const double top = context_.across_rows().max("weighing rows", own_top);
  const auto scaled = [scale = 0x1p20 / top](double weight) { return std::max(1.0, std::floor(weight * scale)); };
  std::transform(weights.begin(), weights.end(), weights.begin(), scaled);

  // The first bins are right for equal weights.
  if (!cut_weights_) cut_weights_.emplace(weights.size(), scaled(top));
  if (!context_.across_rows().any("comparing hessians", weights != *cut_weights_)) return;
  for (MarginCache& cache : caches_) cache.release();
  grower_.reset();
  learner_.reset();
  bin_training_rows(context_, cohort_, cut_weights_.emplace(std::move(weights)));
  follow_training_bins(context_, cohort_);
  start_on_bins(nullptr);
}

}  // namespace histboost
