// A training run, which R drives a round at a time.

#include "core/boost/trainer.h"
#include "glue.h"

using namespace histboost;

namespace {

struct Run {
  // The trainer reads these in place.
  std::vector<Rcpp::List> infos;
  std::vector<Rcpp::List> bins;

  std::unique_ptr<Context> context;
  std::unique_ptr<Trainer> trainer;
  std::vector<Metric> metrics;

  Dataset borrow(const Rcpp::List& data) {
    infos.emplace_back(data["info"]);
    bins.emplace_back(data["binned"]);
    BinnedMatrix matrix = glue::read_binned(*context, data["binned"]);
    const RowInfo info = glue::read_row_info(data["info"], matrix.rows());
    return {Rcpp::as<std::string>(data["name"]), std::move(matrix), info};
  }
};

Run& run_of(SEXP pointer) { return *Rcpp::XPtr<Run>(pointer); }

TreeParams read_tree_params(const Rcpp::List& from) {
  TreeParams params{};
  params.eta = from["eta"];
  params.gamma = from["gamma"];
  params.lambda = from["lambda"];
  params.alpha = from["alpha"];
  params.min_child_weight = from["min_child_weight"];
  params.max_delta_step = from["max_delta_step"];
  params.max_depth = from["max_depth"];
  params.max_leaves = from["max_leaves"];
  params.loss_guided = Rcpp::as<std::string>(from["grow_policy"]) == "lossguide";
  params.max_cat_to_onehot = from["max_cat_to_onehot"];
  params.max_cat_threshold = from["max_cat_threshold"];
  params.subsample = from["subsample"];
  params.colsample_bytree = from["colsample_bytree"];
  params.colsample_bylevel = from["colsample_bylevel"];
  params.colsample_bynode = from["colsample_bynode"];
  params.feature_weights = glue::doubles(from["feature_weights"]);
  params.num_parallel_tree = from["num_parallel_tree"];
  params.monotone_constraints = glue::integers(from["monotone_constraints"]);
  for (SEXP set : Rcpp::List(from["interaction_constraints"]))
    params.interaction_constraints.push_back(glue::integers(set));
  return params;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_start_run(const Rcpp::List& params, const Rcpp::List& data, const Rcpp::List& machine) {
  auto run = std::make_unique<Run>();
  run->context = glue::read_context(machine);
  const Objective objective = glue::read_objective(params);
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(params["eval_metric"])) {
    run->metrics.push_back(make_metric(name, std::holds_alternative<Softmax>(objective), params["huber_slope"]));
  }
  run->trainer = std::make_unique<Trainer>(*run->context, glue::read_placement(machine), objective, run->borrow(data),
                                           glue::doubles(params["base_score"]),
                                           static_cast<int64_t>(Rcpp::as<double>(params["seed"])));
  return Rcpp::XPtr<Run>(run.release());
}

// NULL stands for the training rows.
// [[Rcpp::export(rng = false)]]
void core_watch(SEXP pointer, SEXP data) {
  Run& run = run_of(pointer);
  if (Rf_isNull(data)) return run.trainer->watch_training_rows();
  Dataset set = run.borrow(data);
  std::vector<FeatureMatch> matches =
      glue::read_matches(Rcpp::List(data)["matches"], run.trainer->training().matrix.cuts().size(), set.matrix.cuts());
  run.trainer->watch(std::move(set), std::move(matches));
}

// [[Rcpp::export(rng = false)]]
void core_boost(SEXP pointer, const Rcpp::List& params, int round) {
  run_of(pointer).trainer->boost(read_tree_params(params), round);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_cut_weights(SEXP pointer) {
  Trainer& trainer = *run_of(pointer).trainer;
  Rcpp::NumericVector weights(static_cast<R_xlen_t>(trainer.training().info.rows));
  trainer.cut_weights({REAL(weights), trainer.training().info.rows});
  return weights;
}

// [[Rcpp::export(rng = false)]]
void core_rebin(SEXP pointer, const std::vector<Rcpp::List>& bins) {
  Run& run = run_of(pointer);
  const std::vector<Rcpp::List> old = std::exchange(run.bins, bins);
  std::vector<BinnedMatrix> matrices;
  matrices.reserve(bins.size());
  for (const Rcpp::List& binned : bins) matrices.push_back(glue::read_binned(*run.context, binned));
  run.trainer->rebin(std::move(matrices));
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_evaluate(SEXP pointer) {
  Run& run = run_of(pointer);
  return run.trainer->evaluate(run.metrics);
}

// [[Rcpp::export(rng = false)]]
std::vector<bool> core_higher_is_better(SEXP pointer) {
  std::vector<bool> directions;
  for (const Metric& metric : run_of(pointer).metrics) directions.push_back(metric.higher_is_better);
  return directions;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_result(SEXP pointer) {
  const Trainer& trainer = *run_of(pointer).trainer;
  return Rcpp::List::create(Rcpp::Named("start") = trainer.start(),
                            Rcpp::Named("forest") = glue::write_trees(trainer.trees()));
}

// Frees threads and memory now, where the collector might wait a long time.
// [[Rcpp::export(rng = false)]]
void core_end_run(SEXP pointer) { Rcpp::XPtr<Run>(pointer).release(); }
