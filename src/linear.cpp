// The linear booster: a run's rounds, and prediction.

#include <map>
#include <numeric>

#include "core/base/buffer.h"
#include "core/boost/predict.h"
#include "core/linear/descent.h"
#include "core/linear/predict.h"
#include "glue.h"

using namespace histboost;

namespace {

struct LinearRun {
  Rcpp::List held;  // which `columns` and `infos` borrow from
  std::unique_ptr<Context> context;
  std::unique_ptr<linear::Columns> columns;
  Buffer<Gradient> gradients;

  // By model.
  std::vector<RowInfo> infos;
  std::vector<Objective> objectives;

  Span<double> margins_of(size_t model, SEXP margins) const {
    return glue::writable(margins).subspan(model * gradients.size(), gradients.size());
  }
};

LinearRun& linear_run_of(SEXP pointer) { return *Rcpp::XPtr<LinearRun>(pointer); }

Span<const double> read_coefficients(SEXP from, size_t features, size_t outputs) {
  const Span<const double> coefficients = glue::doubles(from);
  if (features == 0 || outputs == 0 || coefficients.size() != (features + 1) * outputs) {
    fail("The model is damaged: its coefficients do not match its columns and outputs.");
  }
  return coefficients;
}

// What the penalties are multiplied by. Ranking scales its weights to a mean of one, so there each row counts once.
double total_weight(const Objective& objective, const RowInfo& info) {
  if (info.weights.empty()) return static_cast<double>(info.rows);
  if (std::holds_alternative<LambdaRank>(objective)) {
    return static_cast<double>(std::count_if(info.weights.begin(), info.weights.end(), [](double w) { return w > 0; }));
  }
  return std::accumulate(info.weights.begin(), info.weights.end(), 0.0);
}

linear::Params read_linear_params(const Rcpp::List& from, double weight) {
  using linear::Selector;
  static const std::map<std::string, Selector> selectors{{"cyclic", Selector::cyclic},
                                                         {"shuffle", Selector::shuffle},
                                                         {"random", Selector::random},
                                                         {"greedy", Selector::greedy},
                                                         {"thrifty", Selector::thrifty}};
  return {from["eta"], Rcpp::as<double>(from["lambda"]) * weight, Rcpp::as<double>(from["alpha"]) * weight,
          selectors.at(Rcpp::as<std::string>(from["feature_selector"])), glue::count(from["top_k"])};
}

}  // namespace

// `data` has the rows' `batch`, the `names` of its features, the number of `outputs`, and `infos` for each model.
// [[Rcpp::export(rng = false)]]
SEXP core_start_linear(const Rcpp::List& params, const Rcpp::List& data, const Rcpp::List& machine) {
  auto run = std::make_unique<LinearRun>();
  run->held = data;
  run->context = glue::read_context(machine);
  const Rcpp::CharacterVector names = data["names"];
  run->columns = std::make_unique<linear::Columns>(*run->context, glue::read_batch(data["batch"], names.size()),
                                                   [&](size_t f) { return Rcpp::as<std::string>(names[f]); });
  run->gradients = Buffer<Gradient>(run->columns->rows() * glue::count(data["outputs"]));
  for (SEXP info : Rcpp::List(data["infos"])) run->infos.push_back(glue::read_row_info(info));
  if (run->infos.front().rows != run->columns->rows()) fail("The matrix is damaged: rows are absent.");
  run->objectives.assign(run->infos.size(), glue::read_objective(params));
  return Rcpp::XPtr<LinearRun>(run.release());
}

// Returns the coefficients after one more round. `g` and `h` are a custom objective's gradients, or NULL.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_linear_round(SEXP pointer, int model, const Rcpp::List& state, SEXP margins, SEXP g, SEXP h) {
  LinearRun& run = linear_run_of(pointer);
  const Rcpp::List params = state["params"];
  const Random random =
      Random(static_cast<int64_t>(Rcpp::as<double>(params["seed"]))).fork(Rcpp::as<int>(state["rounds"]));
  if (Rf_isNull(g)) {
    compute_gradients(*run.context, run.objectives[model], run.infos[model], run.margins_of(model, margins),
                      random.fork(UINT32_MAX), run.gradients.data());
  } else {
    const Span<const double> firsts = glue::doubles(g);
    const Span<const double> seconds = glue::doubles(h);
    if (firsts.size() != run.gradients.size() || seconds.size() != firsts.size()) {
      fail("There must be a gradient for each row and output.");
    }
    for (size_t cell = 0; cell < firsts.size(); ++cell)
      run.gradients[cell] = weighted({firsts[cell], seconds[cell]}, 1);
  }

  const size_t outputs = run.gradients.size() / run.columns->rows();
  const Span<const double> before = read_coefficients(state["coefficients"], run.columns->features(), outputs);
  Rcpp::NumericVector after = glue::allocate_matrix(run.columns->features() + 1, outputs);
  std::copy(before.begin(), before.end(), after.begin());
  const double weight = total_weight(run.objectives[model], run.infos[model]);
  linear::descend(*run.context, *run.columns, read_linear_params(params, weight), random, run.gradients.data(),
                  glue::writable(after));
  return after;
}

// Computes a model's part of the training `margins` afresh, in place.
// [[Rcpp::export(rng = false)]]
void core_linear_margins(SEXP pointer, int model, const Rcpp::List& state, SEXP base_margin, SEXP margins) {
  LinearRun& run = linear_run_of(pointer);
  const Span<const double> start = glue::doubles(state["start"]);
  const Span<double> own = run.margins_of(model, margins);
  start_margins(*run.context, start, glue::doubles(base_margin), own);
  linear::add_terms(*run.context, *run.columns,
                    read_coefficients(state["coefficients"], run.columns->features(), start.size()), own);
}

// [[Rcpp::export(rng = false)]]
SEXP core_linear_position_bias(SEXP pointer, int model) {
  return glue::write_position_bias(linear_run_of(pointer).objectives.at(model));
}

// [[Rcpp::export(rng = false)]]
void core_end_linear(SEXP pointer) { Rcpp::XPtr<LinearRun>(pointer).release(); }

// Returns a matrix of rows x outputs, or `by_feature`, of rows x (outputs x (features + 1)).
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_linear(SEXP from, const Rcpp::List& table, const Rcpp::List& request, bool by_feature,
                                        const Rcpp::List& machine) {
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const Batch batch = glue::read_batch(table, glue::count(request["features"]));
  const Span<const double> start = glue::doubles(request["start"]);
  const Span<const double> coefficients = read_coefficients(from, batch.features.size(), start.size());
  Rcpp::NumericVector margins = glue::allocate_matrix(batch.table.rows, start.size());
  start_margins(*context, start, glue::doubles(request["base_margin"]), glue::writable(margins));
  if (by_feature) {
    Rcpp::NumericVector terms = glue::allocate_matrix(batch.table.rows, coefficients.size());
    linear::list_terms(*context, batch, coefficients, glue::doubles(margins), glue::writable(terms));
    return terms;
  }
  linear::add_terms(*context, batch, coefficients, glue::writable(margins));
  if (Rcpp::as<bool>(request["outputmargin"])) return margins;
  const Objective objective = glue::read_objective(request["params"]);
  if (!allows_outputs(objective, start.size())) fail("The model is damaged: its outputs do not match its objective.");
  to_responses(*context, objective, glue::writable(margins));
  return margins;
}
