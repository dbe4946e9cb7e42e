// A group of boosters, which R drives a round at a time, or leaves to stop by itself. Datasets and folds count from 0
// here, but the folds' rows come from R counted from 1.

#include <deque>

#include "core/data/derived_bins.h"
#include "core/group/trials.h"
#include "tables.h"

using namespace histboost;
using glue::field;
using Rcpp::Named;

namespace {

// A group with all that it borrows.
struct Run {
  Rcpp::List held;
  std::deque<glue::RSource> sources{};
  std::vector<Buffer<int32_t>> fold_rows{};
  std::vector<Fold> folds{};
  std::optional<Group> group{};
  size_t reported_trees = 0;  // of each model that keeps them
  size_t rounds_a_call = 1;   // that take a moment
};

Run& run_of(SEXP pointer) { return *Rcpp::XPtr<Run>(pointer); }

// `from` is made by as_dataset() in R.
Dataset read_dataset(Context& context, Run& run, SEXP from, size_t features) {
  const auto has = [&](const char* name) { return !Rf_isNull(field(from, name)); };
  Dataset set{Rcpp::as<std::string>(field(from, "name")),
              glue::read_row_info(field(from, "info"), glue::count(field(from, "rows")))};
  if (has("source")) set.values = &run.sources.emplace_back(field(from, "source"));
  if (has("binned")) set.bins = glue::read_binned(context, field(from, "binned"));
  if (set.bins && has("matches")) set.matches = glue::read_matches(field(from, "matches"), features, set.bins->cuts());
  if (has("cache")) set.cache_folder = Rcpp::as<std::string>(field(from, "cache"));
  if (has("known_columns")) set.known_columns = Rcpp::XPtr<KnownColumns>(field(from, "known_columns")).get();
  set.feature_weights = glue::doubles(field(from, "feature_weights"));
  set.units = glue::doubles(field(field(from, "info"), "units"));
  set.learning_weights = glue::doubles(field(field(from, "info"), "learning_weight"));
  if (!set.learning_weights.empty() && set.learning_weights.size() != set.info.rows)
    fail("The matrix is damaged: its weights do not match its rows.");
  return set;
}

// `objective` is given a fold's number and margins, and returns a list of their `grad` and `hess`.
void call_objective(Run& run, SEXP objective, size_t fold, Span<const double> margins, Span<Gradient> gradients) {
  if (margins.empty()) return;
  const size_t rows = run.group->info(0).rows;
  const Rcpp::List result =
      Rcpp::Function(objective)(static_cast<int>(fold) + 1, glue::write_matrix(margins, rows, margins.size() / rows));
  const Span<const double> g = glue::doubles(result["grad"]);
  const Span<const double> h = glue::doubles(result["hess"]);
  if (g.size() != margins.size() || h.size() != g.size()) fail("There must be a gradient for each row and output.");
  for (size_t cell = 0; cell < g.size(); ++cell) gradients[cell] = weighted({g[cell], h[cell]}, 1);
}

void read_folds(const Resources& resources, Run& run, const Rcpp::List& from, bool scores_train) {
  std::vector<Span<const int32_t>> given;
  size_t total = 0;
  for (SEXP fold : from) {
    const auto room_for = [&](const char* side) {
      given.push_back(glue::integers(field(fold, side)));
      total += given.back().size();
      return Span<const int32_t>(run.fold_rows.emplace_back(given.back().size()));
    };
    const Span<const double> shifts = glue::doubles(field(fold, "shifts"));
    run.folds.push_back({room_for("train"), room_for("test"), scores_train, {shifts.begin(), shifts.end()}});
  }
  Context context(resources);
  context.shrink_for(total, 262144);
  context.parallel_for(given.size(), [&](size_t i, int) {
    std::transform(given[i].begin(), given[i].end(), run.fold_rows[i].begin(),
                   [](int32_t row) { return larger(row, 0) - 1; });
  });
}

GroupPart read_part(const Resources& resources, Run& run, const Rcpp::List& from) {
  GroupPart part{{glue::read_model(from["model"]), {}, Rcpp::as<std::vector<size_t>>(from["watched"]), run.folds}};
  Training& training = part.training;
  for (SEXP set : Rcpp::List(from["sets"])) {
    Context context(resources);
    training.sets.push_back(read_dataset(context, run, set, training.model.schema.size()));
  }
  for (SEXP params : Rcpp::List(field(from, "settings"))) training.settings.push_back(glue::read_params(params));
  if (SEXP kept = field(from, "kept_models"); !Rf_isNull(kept)) training.kept_models = glue::count(kept);
  for (SEXP model : Rcpp::List(field(from, "own_models"))) part.own_models.push_back(glue::read_model(model));
  if (SEXP objective = field(from, "objective"); !Rf_isNull(objective)) {
    training.objective = [&run, objective](auto... round) { call_objective(run, objective, round...); };
  }
  return part;
}

// For each fold, the `trees` that its model has gained since the last report, and the other `fields` that rounds
// change.
Rcpp::List report_models(Run& run, bool with_weights) {
  Rcpp::List reports(run.group->size());
  std::vector<int32_t> new_trees(run.group->model().forest.size() - run.reported_trees);
  std::iota(new_trees.begin(), new_trees.end(), run.reported_trees);
  for (R_xlen_t fold = 0; fold < reports.size(); ++fold) {
    const Model& model = run.group->model(fold);
    const Span<const double> weights = with_weights ? model.forest.weights() : Span<const double>();
    Rcpp::List report =
        Rcpp::List::create(Named("start") = model.start, Named("rounds") = static_cast<int>(model.rounds),
                           Named("position_bias") = Rcpp::RObject(glue::write_position_bias(model.position_bias)),
                           Named("weights") = std::vector(weights.begin(), weights.end()), Named("trees") = R_NilValue,
                           Named("coefficients") = R_NilValue);
    if (model.is_linear()) {
      report["coefficients"] = glue::write_matrix(model.coefficients, model.schema.size() + 1, model.outputs());
    } else {
      const bool is_all_new = run.reported_trees == 0 || model.forest.size() == 0;
      report["trees"] =
          is_all_new ? glue::write_forest(model.forest) : glue::write_forest(model.forest.slice(new_trees));
    }
    reports[fold] = report;
  }
  run.reported_trees += new_trees.size();
  return reports;
}

StoppingRule read_rule(SEXP from) {
  const Span<const double> least_shares = glue::doubles(field(from, "least_shares"));
  return {Rcpp::as<double>(field(from, "patience")),
          Rcpp::as<double>(field(from, "patience_share")),
          {least_shares.begin(), least_shares.end()}};
}

}  // namespace

// For the `known_columns` of the datasets that are made of one table.
// [[Rcpp::export(rng = false)]]
SEXP core_known_columns() { return Rcpp::XPtr<KnownColumns>(new KnownColumns); }

// Each of the `trainings` is a list like a Training, with any `own_models` of its folds. Returns a `pointer` to the
// group, a first report of its `models`, and each one's `derived` features. A group with `settings` is not reported.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_start_booster(const Rcpp::List& trainings, const Rcpp::List& machine) {
  std::unique_ptr<Run> run(new Run{trainings});
  const Resources resources = glue::read_resources(machine);
  const bool has_settings = !Rf_isNull(field(trainings[0], "settings"));
  read_folds(resources, *run, field(trainings[0], "folds"), !has_settings);
  std::vector<GroupPart> parts;
  for (SEXP from : trainings) parts.push_back(read_part(resources, *run, from));
  const Group& group = run->group.emplace(resources, std::move(parts));
  if (has_settings) return Rcpp::List::create(Named("pointer") = Rcpp::XPtr<Run>(run.release()));
  run->reported_trees = group.model().forest.size();
  const Rcpp::List models = report_models(*run, false);
  Rcpp::List derived(group.size());
  for (R_xlen_t i = 0; i < derived.size(); ++i) derived[i] = glue::write_derived(group.model(i).schema.derived);
  return Rcpp::List::create(Named("pointer") = Rcpp::XPtr<Run>(run.release()), Named("models") = models,
                            Named("derived") = derived);
}

// One round, or as many more up to `most_rounds` as are done in a moment. `params` has each fold's parameters if they
// have changed, and otherwise NULL. The `scores` are those of each round.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_boost(SEXP pointer, const Rcpp::List& params, bool with_weights, int most_rounds) {
  Run& run = run_of(pointer);
  for (R_xlen_t fold = 0; fold < params.size(); ++fold) {
    if (!Rf_isNull(params[fold])) run.group->set_params(fold, glue::read_params(params[fold]));
  }
  const size_t rounds = std::min<size_t>(most_rounds, run.rounds_a_call);
  const auto start = std::chrono::steady_clock::now();
  const std::vector<double> scores = run.group->update(rounds, Scoring::each);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  // An error loses the rounds of its call, so the calls grow no faster than the model does. But those of an instant are
  // no loss, and a tiny fit would otherwise spend longer in going back to R than in its rounds.
  constexpr double kMoment = 0.1, kInstant = 0.003;  // seconds
  const double seconds = std::max(taken.count(), 1e-6);
  const double growth = std::max(std::min(kMoment / seconds, 2.0), kInstant / seconds);
  run.rounds_a_call = static_cast<size_t>(static_cast<double>(rounds) * growth) + 1;
  return Rcpp::List::create(Named("models") = report_models(run, with_weights), Named("scores") = scores);
}

// Trains each of a group's settings on its folds, by a list like a TrialPlan. finished() is given each one's number and
// a list like a SettingFit, with its folds' `starts`, and if the plan `keeps_models` their `forests` and `derived`
// features. If it `leaves_forests` in the core, each is only a pointer.
// [[Rcpp::export(rng = false)]]
void core_run_trials(SEXP pointer, const Rcpp::List& from, const Rcpp::Function& finished,
                     const Rcpp::Function& report) {
  Run& run = run_of(pointer);
  TrialPlan plan{{}, from["directions"], from["fold_weights"], from["scores_each_round"]};
  for (SEXP own : Rcpp::List(from["limits"]))
    plan.limits.push_back({glue::count(field(own, "rounds")), read_rule(own)});
  const size_t outputs = run.group->model().outputs();
  const bool keeps_models = from["keeps_models"], leaves_forests = from["leaves_forests"];
  const auto pass_on = [&](size_t setting, const SettingFit& fit) {
    Rcpp::List margins, starts, forests, derived;
    for (const std::vector<double>& own : fit.margins)
      margins.push_back(glue::write_matrix(own, own.size() / outputs, outputs));
    for (size_t fold = 0; fold < run.folds.size(); ++fold) {
      const size_t number = setting * run.folds.size() + fold;
      const Model& model = run.group->model(number);
      starts.push_back(model.start);
      if (!keeps_models) continue;
      if (leaves_forests) {
        forests.push_back(Rcpp::XPtr<Forest>(new Forest(run.group->take_forest(number))));
      } else {
        forests.push_back(glue::write_forest(model.forest));
      }
      derived.push_back(Rcpp::RObject(glue::write_derived(model.schema.derived)));
    }
    finished(static_cast<int>(setting) + 1,
             Rcpp::List::create(Named("rounds") = static_cast<int>(fit.rounds), Named("fold_scores") = fit.fold_scores,
                                Named("margins") = margins, Named("curve_rounds") = fit.curve_rounds,
                                Named("curve_scores") = fit.curve_scores, Named("starts") = starts,
                                Named("forests") = forests, Named("derived") = derived));
  };
  run_trials(*run.group, plan, {pass_on, [&](double share) { report(share); }});
}

// Adds a round's loss to a `record`, which is NULL at first. The result also says whether training `is_over`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_record_loss(SEXP record, SEXP rule, int round, double loss) {
  LossRecord own;
  const StoppingRule stopping = read_rule(rule);
  if (!Rf_isNull(record))
    own.add(stopping, glue::count(field(record, "round")), {Rcpp::as<double>(field(record, "loss"))});
  own.add(stopping, round, {loss});
  return Rcpp::List::create(Named("round") = static_cast<int>(own.best_round), Named("loss") = own.best[0],
                            Named("is_over") = own.is_over(stopping, round));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_margins(SEXP pointer, int set, int fold) {
  Group& group = *run_of(pointer).group;
  return glue::write_matrix(group.margins(set, fold), group.info(set).rows, group.model().outputs());
}

// Whether the models are being trained as one batch on a GPU.
// [[Rcpp::export(rng = false)]]
bool core_is_batch(SEXP pointer) { return run_of(pointer).group->runner().is_batch(); }

// Frees threads, memory and files now, where the collector might wait a long time.
// [[Rcpp::export(rng = false)]]
void core_end_booster(SEXP pointer) { Rcpp::XPtr<Run>(pointer).release(); }
