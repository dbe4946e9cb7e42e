#include "core/boost/tree_setup.h"

#include "core/boost/margins.h"
#include "core/boost/trend.h"
#include "core/data/bin_rows.h"
#include "core/data/find_cuts.h"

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

void check_method(const Context& context, const Cohort& cohort) {
  const std::string method = "`tree_method = \"" + cohort.model().params.text("tree_method") + "\"`";
  for (const Dataset& set : cohort.sets) {
    if (set.values == nullptr && (cohort.uses_method("approx") || cohort.uses_method("exact")))
      fail_for_lack_of_values(method, set.name);
  }
  if (!cohort.uses_method("exact")) return;
  const Schema& schema = cohort.model().schema;
  const std::string factors = schema.list_names([&](size_t f) { return schema.is_categorical(f); });
  const char* hint = ". `\"hist\"` can.";
  if (context.placement().ordinal >= 0) fail(method, " runs only on the CPU, not on this `device`", hint);
  if (!cohort.sets[0].cache_folder.empty()) fail(method, " needs `data` in memory, not on disk", hint);
  if (cohort.model().params.integer("max_thresholds") > 0) fail(method, " cannot keep to `max_thresholds`", hint);
  if (!factors.empty()) fail(method, " cannot split ", factors, ", with levels in no order", hint);
}

// A dataset's source serves one reader at a time, so trends are added in turn.
void start_all_margins(Context& context, Cohort& cohort) {
  for (size_t set = 0; set < cohort.sets.size(); ++set) {
    context.for_each_job(cohort.trainees.size(), [&](Context& team, size_t i) { cohort.reset_margins(team, set, i); });
    for (size_t i = 0; i < cohort.trainees.size(); ++i) {
      add_trend(context, cohort.model(i), cohort.sets[set], cohort.margins_of(set, i));
    }
  }
}

void read_tree_params(Cohort& cohort) {
  cohort.columns = ColumnMap(cohort.sets[0].matches);
  for (size_t i = 0; i < cohort.trainees.size(); ++i) cohort.set_params(i, std::move(cohort.trainees[i].model.params));
}

}  // namespace

void prepare_trees(Context& context, Cohort& cohort) {
  check_method(context, cohort);
  start_all_margins(context, cohort);
  derive_features(context, cohort);
  if (Model& model = cohort.trainees[0].model; model.params.text("process_type") == "update") {
    if (cohort.is_new) fail("`process_type = \"update\"` needs the model to update, as `xgb_model`.");
    cohort.revised = model;
    model.forest = Forest(model.schema.size_with_derived(), model.outputs());
    model.rounds = 0;
  }

  context.for_each_job(cohort.folds, [&](Context& team, size_t i) {
    const Trainee& trainee = cohort.trainees[i];
    const Span<const double> weights = trainee.info.weights;
    const bool has_own = std::find(weights.begin(), weights.end(), 0) != weights.end();
    const bool has_idle_rows = team.across_rows().any("comparing weights", has_own);
    const double scale = gain_scale(team, trainee.model.params, trainee.info);
    for (size_t same = i; same < cohort.trainees.size(); same += cohort.folds) {
      cohort.trainees[same].has_idle_rows = has_idle_rows;
      cohort.trainees[same].gain_scale = scale;
    }
  });
  cohort.has_graded_weights = has_graded_weights(context, cohort.info(0));

  if (cohort.uses_method("exact")) {
    cohort.sets[0].matches.clear();
    return read_tree_params(cohort);
  }
  if (!cohort.sets[0].bins) bin_training_rows(context, cohort);
  follow_training_bins(context, cohort);
}

size_t most_bins(const Params& params) { return params.has("max_bin") ? params.integer("max_bin") : kDefaultMaxBin; }

void bin_training_rows(Context& context, Cohort& cohort, Span<const double> weights) {
  Dataset& data = cohort.sets[0];
  Cuts cuts = find_cuts(context, *data.values, most_bins(cohort.model().params), weights);
  data.bins = bin_matrix(context, *data.values, data.info.rows, std::move(cuts), data.cache_folder);
  data.matches.clear();
}

void follow_training_bins(Context& context, Cohort& cohort) {
  const BinnedMatrix& matrix = cohort.sets[0].binned();
  std::vector<uint8_t> lacks = find_missing(context, matrix);
  context.across_rows().allreduce_each<uint8_t>("finding missing values", lacks, std::bit_or());
  cohort.has_missing = context.across_columns().concatenate<uint8_t>("finding missing values", lacks);
  if (cohort.has_missing.size() != cohort.model().schema.size_with_derived()) {
    fail("The matrix is damaged: its cuts do not match its columns.");
  }
  read_tree_params(cohort);

  // Binning another dataset with the training cuts loses nothing, since new trees have only those as thresholds.
  for (size_t set = 1; set < cohort.sets.size(); ++set) {
    Dataset& data = cohort.sets[set];
    if (data.values == nullptr) continue;
    const Cuts cuts = cohort.columns.to_model(matrix.cuts());
    data.bins = bin_matrix(context, *data.values, data.info.rows, cuts, data.cache_folder);
    data.matches.clear();
  }
}

}  // namespace histboost
