#include "core/boost/cohort.h"

#include "core/boost/margins.h"

namespace histboost {
namespace {

// Metrics take a custom objective's margins for classes as those of a softmax.
Objective objective_for_metrics(Params params) {
  const bool has_classes = params.text("objective") == "custom" && params.number("num_class") > 1;
  if (has_classes && params.has("eval_metric")) params.set("objective", "multi:softprob");
  return make_objective(params);
}

bool has_weight(Context& context, const RowInfo& info) {
  const bool is_weightless = std::all_of(info.weights.begin(), info.weights.end(), [](double w) { return w == 0; });
  return context.across_rows().any("comparing weights", info.weights.empty() ? info.rows > 0 : !is_weightless);
}

RowInfo learning_info(const Dataset& set) {
  RowInfo info = set.info;
  if (!set.learning_weights.empty()) info.weights = set.learning_weights;
  return info;
}

// A start that suited only one heavy row could leave all the others with too little hessian for any split.
std::vector<double> find_start(Context& context, const Trainee& trainee, const Dataset& set) {
  RowInfo info = trainee.info;
  std::vector<double> weights(set.learning_weights.size());
  for (size_t row = 0; row < weights.size(); ++row) weights[row] = smaller(info.weights[row], set.info.weight(row));
  if (!weights.empty()) info.weights = weights;
  return starting_margins(context, trainee.objective, info, trainee.model.params["base_score"].numbers);
}

// The parameters of the trees of a spread or of cut points, given those of the first output. Constraints, and whatever
// is measured in the labels' units, are for that output alone.
std::optional<TreeParams> later_tree_params(const Params& params, TreeParams own) {
  const std::string& kind = objective_kind(params.text("objective")).later_outputs;
  if (kind.empty()) return std::nullopt;
  own.monotone_constraints.clear();
  own.interaction_constraints.clear();
  own.alpha = 0;
  own.max_delta_step = 1;
  own.min_gain = TreeParams().min_gain;
  if (kind == "spread") {
    own.gamma = params.number("min_spread_gain");
    own.lambda += 10;  // a few rows tell far less of a spread than of a mean
    return own;
  }
  // A cut point takes the whole of the step that its gradients hold.
  own.max_leaves = 1;
  own.eta = 1.0 / own.num_parallel_tree;
  own.lambda = own.min_child_weight = own.max_delta_step = 0;
  own.subsample = 1;
  own.samples_by_gradient = false;
  return own;
}

}  // namespace

Cohort::Cohort(Context& context, Training training)
    : is_new(training.model.start.empty()),
      folds(larger<size_t>(training.folds.size(), 1)),
      sets(std::move(training.sets)),
      custom_objective(std::move(training.objective)) {
  Model& model = training.model;
  std::vector<Params>& settings = training.settings;
  if (settings.empty()) settings.push_back(model.params);
  for (Params& params : settings) {
    if (params.given().count("eval_metric") == 0) params.set("eval_metric", default_metrics(params));
  }
  model.params = settings[0];
  const size_t outputs = check_datasets(context, objective_for_metrics(model.params));
  if (is_new) model.forest = Forest(model.schema.size(), outputs);
  if (!is_new && outputs != model.outputs()) {
    fail("`xgb_model` has ", model.outputs(), " output(s), but the `label` of `data` has ", outputs, ".");
  }
  if (!is_new) model.check();

  std::vector<RowInfo> infos(folds, learning_info(sets[0]));
  fold_weights_.resize(training.folds.size());
  fold_base_margins_.resize(training.folds.size());
  context.for_each_job(training.folds.size(), [&](Context& team, size_t fold) {
    infos[fold] = fold_info(team, training.folds[fold], fold_weights_[fold], fold_base_margins_[fold]);
  });
  trainees.reserve(settings.size() * folds);
  for (const Params& params : settings) {
    model.params = params;
    for (const RowInfo& own : infos) trainees.push_back({model, make_objective(params), own, {}});
  }

  // The metrics' names are checked, though nothing may be watched.
  for (const std::string& name : settings[0]["eval_metric"].texts) make_metric(name, settings[0], outputs, info(0));
  context.for_each_job(trainees.size(), [&](Context& team, size_t i) {
    Trainee& trainee = trainees[i];
    const Params& params = trainee.model.params;
    const auto evaluator = [&](size_t set, Span<const int32_t> rows = {}) {
      return Evaluator(team, params, objective_for_metrics(params), outputs, set, info(set), rows);
    };
    if (!training.folds.empty()) {
      const Fold& fold = training.folds[i % folds];
      if (fold.scores_train) trainee.evaluators.push_back(evaluator(0, fold.train));
      if (!fold.test.empty()) trainee.evaluators.push_back(evaluator(0, fold.test));
      trainee.held_out = fold.test;
    }
    for (const size_t set : training.watched) trainee.evaluators.push_back(evaluator(set));
    trainee.keeps_trees = i < training.kept_models;
    if (auto* ranking = std::get_if<LambdaRank>(&trainee.objective)) ranking->biases = model.position_bias;
    if (!is_new || i >= folds) return;
    trainee.model.start = find_start(team, trainee, sets[0]);
  });
  for (size_t i = folds; i < trainees.size(); ++i) trainees[i].model.start = trainees[i % folds].model.start;
  for (const Dataset& set : sets) margins.emplace_back(set.info.rows * outputs * trainees.size());
}

// Returns the number of outputs that the labels call for.
size_t Cohort::check_datasets(Context& context, const Objective& objective) {
  for (Dataset& set : sets) {
    set.info.settle(context.across_rows());
    if (!context.across_rows().any("counting rows", set.info.rows > 0)) fail(set.name, " has no rows.");
    if (!has_weight(context, set.info)) fail("Every `weight` of ", set.name, " is zero.");
    check_labels(context, objective, set.info, set.name);
    if (const size_t own = larger<size_t>(set.info.targets, 1); own != larger<size_t>(info(0).targets, 1)) {
      fail("The labels of ", set.name, " have ", own, own == 1 ? " column" : " columns", ", and those of `data` ",
           info(0).targets, ".");
    }
  }
  return count_outputs(objective, info(0).targets);
}

RowInfo Cohort::fold_info(Context& context, const Fold& fold, std::vector<double>& weights,
                          std::vector<double>& base_margins) const {
  RowInfo own = learning_info(sets[0]);
  weights.resize(own.rows);
  for (const int32_t row : fold.train) ++weights.at(row);
  for (size_t row = 0; row < own.weights.size(); ++row) weights[row] *= own.weights[row];
  own.weights = weights;
  if (!has_weight(context, own)) fail("Every `weight` of a fold's training rows is zero.");
  if (fold.shifts.empty()) return own;
  if (own.base_margins.size() != own.rows * fold.shifts.size()) fail("A fold must have a shift for each output.");
  base_margins.assign(own.base_margins.begin(), own.base_margins.end());
  for (size_t cell = 0; cell < base_margins.size(); ++cell) base_margins[cell] += fold.shifts[cell / own.rows];
  own.base_margins = base_margins;
  return own;
}

void Cohort::set_params(size_t trainee, Params params) {
  Trainee& own = trainees.at(trainee);
  own.model.params = std::move(params);
  if (!own.model.has_trees()) return;
  own.tree_params = columns.to_columns(own.model, sets[0].feature_weights);
  own.tree_params.min_gain *= own.gain_scale;
  own.later_params = later_tree_params(own.model.params, own.tree_params);
}

Span<double> Cohort::margins_of(size_t set, size_t trainee) const {
  const size_t cells = info(set).rows * outputs();
  return Span<double>(margins.at(set)).subspan(trainee * cells, cells);
}

Span<double> Cohort::reset_margins(Context& context, size_t set, size_t trainee) const {
  const RowInfo& own = set == 0 ? trainees.at(trainee).info : info(set);
  start_margins(context, model(trainee).start, own.base_margins, margins_of(set, trainee));
  return margins_of(set, trainee);
}

void Cohort::find_gradients(Context& context, size_t trainee, Span<const double> now, Span<Gradient> gradients) {
  if (custom_objective) return custom_objective(trainee, now, gradients);
  Trainee& own = trainees[trainee];
  compute_gradients(context, own.objective, own.info, now, round_random(own.model).fork(kObjectiveDraws),
                    gradients.data());
}

void Cohort::count_round(size_t trainee) {
  Trainee& own = trainees[trainee];
  ++own.model.rounds;
  const auto* ranking = std::get_if<LambdaRank>(&own.objective);
  own.model.position_bias = ranking != nullptr ? ranking->biases : std::vector<PositionBias>();
}

}  // namespace histboost
