// Objectives and metrics, as every booster uses them.

#include "core/boost/predict.h"
#include "core/metric/metric.h"
#include "glue.h"

using namespace histboost;

namespace {

struct Scorer {
  Rcpp::List held;  // which `info` borrows from
  std::unique_ptr<Context> context;
  Objective objective;
  RowInfo info;
  std::vector<Metric> metrics;
  std::vector<double> responses;
};

}  // namespace

Objective glue::read_objective(const Rcpp::List& params) {
  return make_objective({params["objective"], Rcpp::as<size_t>(params["num_class"]), params["scale_pos_weight"],
                         params["huber_slope"], params["tweedie_variance_power"], params["max_delta_step"]});
}

RowInfo glue::read_row_info(const Rcpp::List& from) {
  const auto field = [&](const char* name) {
    return doubles(from.containsElementNamed(name) ? from[name] : R_NilValue);
  };
  const auto rows = Rcpp::as<size_t>(from["rows"]);
  const RowInfo info{rows, field("label"), field("weight")};
  if (info.targets() == 0 || info.labels.size() % rows != 0 || !(info.weights.empty() || info.weights.size() == rows)) {
    fail("The matrix is damaged: its labels or weights do not match its rows.");
  }
  return info;
}

// Checks the labels, and returns the number of margins that a row has.
// [[Rcpp::export(rng = false)]]
int core_count_outputs(const Rcpp::List& params, const Rcpp::List& from, const std::string& name) {
  const Objective objective = glue::read_objective(params);
  const RowInfo info = glue::read_row_info(from);
  check_labels(objective, info, name);
  return static_cast<int>(count_outputs(objective, info));
}

// `base_score` has a value for each output, or none to have them estimated.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_start(const Rcpp::List& params, const Rcpp::List& info, SEXP base_score,
                               const Rcpp::List& machine) {
  return starting_margins(*glue::read_context(machine), glue::read_objective(params), glue::read_row_info(info),
                          glue::doubles(base_score));
}

// A new matrix of rows x outputs.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_start_margins(SEXP start, SEXP base_margin, int rows, const Rcpp::List& machine) {
  Rcpp::NumericVector margins = glue::allocate_matrix(rows, glue::doubles(start).size());
  start_margins(*glue::read_context(machine), glue::doubles(start), glue::doubles(base_margin),
                glue::writable(margins));
  return margins;
}

// [[Rcpp::export(rng = false)]]
SEXP core_new_scorer(const Rcpp::List& params, const Rcpp::List& info, const Rcpp::List& machine) {
  Scorer scorer{info, glue::read_context(machine), glue::read_objective(params), glue::read_row_info(info), {}, {}};
  const bool by_class = count_outputs(scorer.objective, scorer.info) > scorer.info.targets();
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(params["eval_metric"])) {
    scorer.metrics.push_back(make_metric(name, by_class, params["huber_slope"]));
  }
  return Rcpp::XPtr<Scorer>(new Scorer(std::move(scorer)));
}

// `margins` has columns for each of several models. The scorer's are all of its `rows`, or else those, counted from 1.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_score(SEXP pointer, SEXP margins, int model, SEXP rows) {
  Scorer& scorer = *Rcpp::XPtr<Scorer>(pointer);
  const size_t outputs = count_outputs(scorer.objective, scorer.info);
  const Span<const int32_t> chosen = glue::integers(rows);
  scorer.responses.resize(scorer.info.rows * outputs);
  for (size_t k = 0; k < outputs; ++k) {
    const double* from = &glue::doubles(margins)[(model * outputs + k) * Rf_nrows(margins)];
    double* to = &scorer.responses[k * scorer.info.rows];
    if (chosen.empty()) std::copy_n(from, scorer.info.rows, to);
    for (const int32_t row : chosen) *to++ = from[row - 1];
  }
  to_responses(*scorer.context, scorer.objective, scorer.responses);

  std::vector<double> scores;
  scores.reserve(scorer.metrics.size());
  for (const Metric& metric : scorer.metrics) {
    scores.push_back(metric.score(*scorer.context, scorer.responses, scorer.info));
  }
  return scores;
}

// [[Rcpp::export(rng = false)]]
void core_end_scorer(SEXP pointer) { Rcpp::XPtr<Scorer>(pointer).release(); }
