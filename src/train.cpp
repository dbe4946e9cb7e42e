// A training run, which R drives a round at a time.

#include "core/boost/trainer.h"
#include "core/tree/updaters.h"
#include "glue.h"
#include "source.h"

using namespace histboost;

namespace {

struct Run {
  // The trainer works on these in place.
  std::vector<Rcpp::List> sets;
  std::vector<Rcpp::List> bins;

  std::unique_ptr<Context> context;
  std::unique_ptr<Trainer> trainer;
  std::vector<std::vector<FeatureMatch>> matches;  // by set

  // `set` has its `binned` matrix and its `margins`.
  BinnedMatrix borrow(const Rcpp::List& set) {
    sets.push_back(set);
    bins.emplace_back(set["binned"]);
    BinnedMatrix matrix = glue::read_binned(*context, set["binned"]);
    if (static_cast<size_t>(Rf_nrows(set["margins"])) != matrix.rows()) fail("The matrix is damaged: rows are absent.");
    return matrix;
  }

  // Once the trainer has the set, notes its `matches` for the training rows' features.
  void match(const Rcpp::List& set, size_t features) {
    matches.push_back(glue::read_matches(set["matches"], features, trainer->cuts(matches.size())));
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
  params.samples_by_gradient = params.subsample < 1 && Rcpp::as<std::string>(from["sampling_method"]) != "uniform";
  params.prunes = params.gamma > 0 && Rcpp::as<std::string>(from["tree_method"]) == "exact";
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

// `data` is a set with the `infos` of its models, and for the exact method a `source` in place of its bins.
// Sets and models count from 0 here.
// [[Rcpp::export(rng = false)]]
SEXP core_start_run(const Rcpp::List& params, const Rcpp::List& data, const Rcpp::List& machine) {
  auto run = std::make_unique<Run>();
  run->context = glue::read_context(machine);
  TrainingTask lesson{{}, glue::writable(data["margins"]), glue::count(data["width"])};
  for (SEXP info : Rcpp::List(data["infos"])) lesson.infos.push_back(glue::read_row_info(info));
  const auto features = glue::count(data["features"]);
  const Objective objective = glue::read_objective(params);
  if (data.containsElementNamed("source")) {
    glue::RSource source(data["source"]);
    SortedColumns columns = sort_columns(*run->context, source);
    if (columns.rows != lesson.rows()) fail("The matrix is damaged: rows are absent.");
    run->sets.push_back(data);
    run->trainer = std::make_unique<Trainer>(*run->context, objective, std::move(columns), std::move(lesson));
  } else {
    const Group columns = Rcpp::as<bool>(data["shares_columns"]) ? Group::world() : Group();
    run->trainer = std::make_unique<Trainer>(*run->context, glue::read_placement(machine), objective, run->borrow(data),
                                             std::move(lesson), columns);
  }
  run->match(data, features);
  return Rcpp::XPtr<Run>(run.release());
}

// [[Rcpp::export(rng = false)]]
void core_follow(SEXP pointer, const Rcpp::List& set) {
  Run& run = run_of(pointer);
  run.trainer->follow(run.borrow(set), glue::writable(set["margins"]));
  run.match(set, run.matches.front().size());
}

// [[Rcpp::export(rng = false)]]
void core_start_round(SEXP pointer, int model, double seed, int round, SEXP g, SEXP h) {
  run_of(pointer).trainer->start_round(model, Random(static_cast<int64_t>(seed)).fork(round), glue::doubles(g),
                                       glue::doubles(h));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_grow(SEXP pointer, const Rcpp::List& params, double weight) {
  return glue::write_trees(run_of(pointer).trainer->grow(read_tree_params(params), weight));
}

// Puts trees through one updater. For `refresh`, `leaves` is training rows x trees.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_revise(SEXP pointer, const Rcpp::List& forest, const Rcpp::List& from, SEXP leaves) {
  Run& run = run_of(pointer);
  const TrainingTask& lesson = run.trainer->lesson();
  std::vector<Tree> trees = glue::read_trees(forest, run.matches.front().size(), lesson.outputs());
  TreeParams params = read_tree_params(from);
  params.eta /= params.num_parallel_tree;
  for (size_t t = 0; t < trees.size(); ++t) {
    if (Rf_isNull(leaves)) {
      trees[t] = prune(trees[t], params);
    } else {
      const Span<const int32_t> own = glue::integers(leaves).subspan(t * lesson.rows(), lesson.rows());
      refresh(trees[t], own, run.trainer->gradients(), params, from["refresh_leaf"]);
    }
  }
  return glue::write_trees(trees);
}

// Adds trees on the training rows' features to a set's margins, and returns TRUE. If they `must_fit` the set's bins
// exactly and do not, it returns FALSE instead.
// [[Rcpp::export(rng = false)]]
bool core_add_trees(SEXP pointer, int set, int model, const Rcpp::List& trees, bool must_fit) {
  Run& run = run_of(pointer);
  const std::vector<FeatureMatch>& matches = run.matches.at(set);
  BinnedForest forest;
  for (const Tree& tree : glue::read_trees(trees, matches.size(), run.trainer->lesson().outputs())) {
    if (!bin_tree(tree, run.trainer->cuts(set), matches, forest) && must_fit) return false;
  }
  run.trainer->add(set, model, std::move(forest));
  return true;
}

// [[Rcpp::export(rng = false)]]
SEXP core_position_bias(SEXP pointer, int model) {
  return glue::write_position_bias(run_of(pointer).trainer->objective(model));
}

// [[Rcpp::export(rng = false)]]
void core_fetch(SEXP pointer, int set, int model) { run_of(pointer).trainer->fetch(set, model); }

// [[Rcpp::export(rng = false)]]
void core_set_margins(SEXP pointer, int set, int model, SEXP values) {
  Trainer& trainer = *run_of(pointer).trainer;
  const Span<double> margins = trainer.fetch(set, model);
  if (glue::doubles(values).size() != margins.size()) fail("The matrix is damaged: rows are absent.");
  std::copy_n(REAL(values), margins.size(), margins.data());
  trainer.send(set, model);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_cut_weights(SEXP pointer) {
  Trainer& trainer = *run_of(pointer).trainer;
  Rcpp::NumericVector weights = glue::allocate_matrix(trainer.lesson().rows(), 1);
  trainer.cut_weights(glue::writable(weights));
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

// Numbers in [0, 1) for one round, apart from those that its trees draw.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_draw(double seed, int round, int count) {
  const Random random = Random(static_cast<int64_t>(seed)).fork(round).fork(UINT32_MAX - 1);
  std::vector<double> draws(count);
  for (size_t i = 0; i < draws.size(); ++i) draws[i] = random.uniform(i);
  return draws;
}

// Frees threads and memory now, where the collector might wait a long time.
// [[Rcpp::export(rng = false)]]
void core_end_run(SEXP pointer) { Rcpp::XPtr<Run>(pointer).release(); }
