// How a cohort comes to train on derived features: every dataset is read through a DerivedSource.

#include "core/boost/margins.h"
#include "core/boost/target_statistics.h"
#include "core/boost/tree_setup.h"
#include "core/data/bin_rows.h"
#include "core/data/derived_bins.h"

namespace histboost {
namespace {

// Those that `target_statistics` is for, which would otherwise be split into any two sets.
std::vector<int32_t> factors_to_encode(const Model& model) {
  const Schema& schema = model.schema;
  std::vector<int32_t> factors;
  for (size_t f = 0; f < schema.size() && model.params.flag("target_statistics"); ++f) {
    const bool has_many = schema.count_levels(f) >= static_cast<size_t>(model.params.integer("max_cat_to_onehot"));
    if (schema.kinds[f] == FeatureKind::factor && has_many) factors.push_back(static_cast<int32_t>(f));
  }
  return factors;
}

// Only the statistics that are found now are compared. A model of an earlier release also has those of single rows, and
// has counts that are higher by one.
bool agrees_with(const Schema& found, const Schema& kept) {
  const auto agrees = [](const DerivedFeature& own, const DerivedFeature& other) {
    const auto has_value = [&](double key, double value) { return look_up(other, key) == value; };
    if (own.keys.size() != own.values.size()) return own.values == other.values;
    return own.kind == Derivation::count || std::equal(own.keys.begin(), own.keys.end(), own.values.begin(), has_value);
  };
  return std::equal(found.derived.begin(), found.derived.end(), kept.derived.begin(), agrees);
}

void check_can_derive(const Context& context, const Cohort& cohort) {
  const std::string user = cohort.is_new ? "`target_statistics`" : "A model with derived features";
  check_derived(cohort.model().schema);
  for (const Dataset& set : cohort.sets) {
    if (set.values == nullptr) fail_for_lack_of_values(user, set.name);
  }
  if (cohort.folds > 1) fail(user, " needs a cohort for each fold.");
  if (!context.across_columns().is_alone()) fail(user, " cannot be used with the columns split between ranks.");
  if (cohort.model().params.text("objective") == "custom") fail(user, " cannot be used with a custom `objective`.");
}

// For any source, in two passes over its DerivedSource.
DerivedBins bin_derived_blocks(Context& context, Cohort& cohort) {
  cohort.derived_sources.front().set_with_plain(false);
  bin_training_rows(context, cohort);
  cohort.derived_sources.front().set_with_plain(true);
  return {{cohort.sets[0].binned()}, cohort.sets[0].binned().cuts()};
}

void join_bins(Context& context, Dataset& data, const BinnedMatrix& plain, DerivedBins derived,
               Span<const int32_t> hidden) {
  derived.columns.insert(derived.columns.begin(), plain);
  derived.cuts.insert(derived.cuts.begin(), plain.cuts().begin(), plain.cuts().end());
  data.bins = join_columns(context, derived.columns, std::move(derived.cuts), hidden, data.cache_folder);
}

}  // namespace

void derive_features(Context& context, Cohort& cohort) {
  Model& model = cohort.trainees[0].model;
  const std::vector<int32_t> encoded = factors_to_encode(model);
  for (size_t i = 0; cohort.is_new && i < encoded.size(); ++i) {
    for (size_t k = 0; k < outputs_with_splits(model); ++k) {
      model.schema.derived.push_back({Derivation::statistic, {encoded[i]}, static_cast<int32_t>(k)});
    }
    model.schema.derived.push_back({Derivation::count, {encoded[i]}});
  }
  if (model.schema.derived.empty() && model.schema.lexicons.empty()) return;
  check_can_derive(context, cohort);
  if (cohort.is_new) add_text_features(context, cohort.sets[0], cohort.trainees[0].info, model);
  if (cohort.is_new) model.forest = Forest(model.schema.size_with_derived(), model.outputs());

  const Schema before = model.schema;
  TrainingValues own = fit_tables(context, cohort.sets[0], cohort.trainees[0].info, model);
  if (!cohort.is_new && !agrees_with(std::exchange(model.schema, before), before)) {
    fail("`xgb_model` has target statistics, so it can go on only with the `data` and `seed` that they came from.");
  }
  for (size_t i = 1; i < cohort.trainees.size(); ++i) {
    cohort.trainees[i].model.schema = model.schema;
    cohort.trainees[i].model.forest = model.forest;
  }
  // If the plain features have their bins already, which other cohorts may share, only the derived ones are binned.
  Dataset& data = cohort.sets[0];
  const std::optional<BinnedMatrix> plain = data.matches.empty() ? data.bins : std::nullopt;
  std::optional<DerivedBins> derived;
  if (plain && data.cache_folder.empty())
    derived =
        bin_derived_columns(context, *data.values, model.schema, own, most_bins(model.params), data.known_columns);
  for (Dataset& set : cohort.sets) {
    set.values =
        &cohort.derived_sources.emplace_back(context, *set.values, model.schema, encoded, std::exchange(own, {}));
    set.bins.reset();
  }
  if (plain)
    join_bins(context, data, *plain, derived ? std::move(*derived) : bin_derived_blocks(context, cohort), encoded);
}

}  // namespace histboost
