// What a tree booster does before its rounds: it bins the datasets, and sets up a back end's learner and the grower.

#include "core/boost/margins.h"
#include "core/boost/tree_booster.h"
#include "core/data/bin_rows.h"
#include "core/data/find_cuts.h"
#include "core/distributed/by_columns.h"
#include "core/distributed/by_rows.h"

namespace histboost {
namespace {

// Gains go with the rows' weights and the square of the labels' scale. XGBoost's least gain suits both near 1, and
// would forbid every split of labels near 0.00001. So it is multiplied by this, which is 1 unless they are tiny.
double gain_scale(Context& context, const Params& params, const RowInfo& info) {
  double scale = 1;
  if (!info.weights.empty()) scale = *std::max_element(info.weights.begin(), info.weights.end());
  scale = context.across_rows().max("comparing weights", info.rows > 0 ? scale : 0);
  const std::string& link = objective_kind(params.text("objective")).link;
  double narrowest = 1;
  for (size_t target = 0; target < info.targets && (link == "identity" || link == "expectile"); ++target) {
    const double* labels = info.labels_of(target);
    const double mean = weighted_mean(context, info, [=](size_t row) { return labels[row]; });
    const double spread = weighted_mean(context, info, [=](size_t row) { return std::fabs(labels[row] - mean); });
    if (spread > 1e-12 * std::fabs(mean)) narrowest = smaller(narrowest, spread);
  }
  scale *= narrowest * narrowest;
  return smaller(scale * 1e4, 1.0);
}

}  // namespace

TreeBooster::TreeBooster(Context& context, Training training) : Booster(context, std::move(training)) {
  check_method();
  derive_features();
  if (model().params.text("process_type") == "update") {
    if (is_new_) fail("`process_type = \"update\"` needs the model to update, as `xgb_model`.");
    earlier_ = model();
    folds_[0].model.forest = Forest(earlier_->schema.size_with_derived(), outputs());
    folds_[0].model.rounds = 0;
  }

  task_ = {{}, margins_[0], outputs(), model().leaf_size()};
  for (const FoldState& fold : folds_) {
    const bool has_own = std::count(fold.info.weights.begin(), fold.info.weights.end(), 0) > 0;
    has_idle_rows_.push_back(context.across_rows().any("comparing weights", has_own));
    task_.infos.push_back(fold.info);
    gain_scales_.push_back(gain_scale(context, fold.model.params, fold.info));
  }
  has_graded_weights_ = has_graded_weights(context, info(0));
  for (size_t set = 0; set < sets_.size(); ++set) {
    for (size_t fold = 0; fold < folds(); ++fold) reset_margins(set, fold);
    caches_.emplace_back(context, sets_[set], margins_[set], model().schema.size_with_derived(), outputs());
  }

  if (uses_method("exact")) {
    start_on_sorted_columns();
  } else {
    backend_ = make_backend(context);
    if (!sets_[0].bins) bin_training_rows({});
    size_t rows = 0;
    for (const Dataset& set : sets_) rows += set.info.rows;
    context.size_team_for(static_cast<double>(rows) *
                          static_cast<double>(sets_[0].bins->cuts().size() * task_.leaf_size));
    start_on_bins();
  }

  const Forest& so_far = model().forest;
  for (size_t set = 0; set < sets_.size() && so_far.size() > 0; ++set) {
    for (size_t fold = 0; fold < folds(); ++fold) {
      cache(set).add(fold, [&](const auto& visit) { so_far.for_each(0, so_far.size(), visit); });
    }
  }
}

void TreeBooster::check_method() const {
  const std::string method = "`tree_method = \"" + model().params.text("tree_method") + "\"`";
  for (const Dataset& set : sets_) {
    if (set.values == nullptr && (uses_method("approx") || uses_method("exact")))
      fail_for_lack_of_values(method, set.name);
  }
  if (!uses_method("exact")) return;
  const Schema& schema = model().schema;
  const std::string factors = schema.list_names([&](size_t f) { return schema.is_categorical(f); });
  const char* hint = ". `\"hist\"` can.";
  if (context_.placement().ordinal >= 0) fail(method, " runs only on the CPU, not on this `device`", hint);
  if (!sets_[0].cache_folder.empty()) fail(method, " needs `data` in memory, not on disk", hint);
  if (model().params.integer("max_thresholds") > 0) fail(method, " cannot keep to `max_thresholds`", hint);
  if (!factors.empty()) fail(method, " cannot split ", factors, ", with levels in no order", hint);
}

void TreeBooster::bin_training_rows(Span<const double> weights) {
  Dataset& data = sets_[0];
  const Params& params = model().params;
  const size_t max_bin = params.has("max_bin") ? params.integer("max_bin") : kDefaultMaxBin;
  Cuts cuts = find_cuts(context_, *data.values, max_bin, weights);
  data.bins = bin_matrix(context_, *data.values, data.info.rows, std::move(cuts), data.cache_folder);
  data.matches.clear();
}

void TreeBooster::start_on_bins() {
  const BinnedMatrix& matrix = sets_[0].binned();
  columns_ = ColumnMap(sets_[0].matches);
  const Communicator across_rows = context_.across_rows();
  std::vector<uint8_t> lacks = find_missing(context_, matrix);
  across_rows.allreduce_each<uint8_t>("finding missing values", lacks, std::bit_or());
  has_missing_ = context_.across_columns().concatenate<uint8_t>("finding missing values", lacks);

  // Ranks each run the same grower, over a learner that wraps their own back end's.
  const distributed::ColumnShare* share = cache(0).column_share();
  const Span<const uint8_t> own(&has_missing_[share != nullptr ? share->first_feature() : 0], lacks.size());
  std::unique_ptr<BinLearner> local = task_.rows() > 0 ? backend_->make_learner(matrix, own, task_)
                                                       : std::make_unique<distributed::NoRows>(matrix, task_.leaf_size);
  if (share != nullptr) {
    learner_ = std::make_unique<distributed::ColumnSplitLearner>(*share, std::move(local), task_.margins);
  } else if (!across_rows.is_alone()) {
    learner_ = std::make_unique<distributed::RowSplitLearner>(context_, std::move(local), matrix.layout(), own,
                                                              task_.leaf_size);
  } else {
    learner_ = std::move(local);
  }
  start_grower(share != nullptr ? share->all_cuts() : matrix.cuts());

  // Binning another dataset with the training cuts loses nothing, since new trees have only those as thresholds.
  for (size_t set = 1; set < sets_.size(); ++set) {
    Dataset& data = sets_[set];
    if (data.values != nullptr) {
      data.bins =
          bin_matrix(context_, *data.values, data.info.rows, columns_.to_model(matrix.cuts()), data.cache_folder);
      data.matches.clear();
    }
    cache(set).keep_on(*backend_);
  }
}

// The exact method's thresholds fit no other dataset's bins, so their margins stay on the host.
void TreeBooster::start_on_sorted_columns() {
  sets_[0].matches.clear();
  const auto& sorted = sorted_.emplace(exact::sort_columns(context_, *sets_[0].values));
  if (sorted.rows != task_.rows()) fail("The matrix is damaged: rows are absent.");
  has_missing_ = sorted.has_missing;
  learner_ = exact::make_learner(context_, sorted, task_);
  start_grower(sorted.cuts);
}

void TreeBooster::start_grower(const Cuts& cuts) {
  if (cuts.size() != model().schema.size_with_derived())
    fail("The matrix is damaged: its cuts do not match its columns.");
  grower_ = std::make_unique<Grower>(cuts, has_missing_, task_.leaf_size, *learner_);
  cache(0).keep_with(learner_->margins(), cuts);
  tree_params_.resize(folds());
  for (size_t fold = 0; fold < folds(); ++fold) TreeBooster::params_changed(fold);
}

void TreeBooster::params_changed(size_t fold) {
  tree_params_[fold] = columns_.to_columns(model(fold), sets_[0].feature_weights);
  tree_params_[fold].min_gain *= gain_scales_[fold];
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
  bin_training_rows(cut_weights_.emplace(std::move(weights)));
  start_on_bins();
}

}  // namespace histboost
