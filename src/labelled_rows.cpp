// The labels and weights of some rows, and what an objective or a metric makes of them without any trees.

#include "core/boost/weighing.h"
#include "core/objective/intercept.h"
#include "glue.h"

using namespace histboost;
using Rcpp::Named;

RowInfo glue::read_row_info(SEXP from, size_t rows) {
  const auto column = [&](const char* name) { return glue::doubles(field(from, name)); };
  const RowInfo info{rows,
                     column("label"),
                     column("weight"),
                     column("group"),
                     column("label_lower_bound"),
                     column("label_upper_bound"),
                     column("base_margin"),
                     column("strata"),
                     column("entries")};
  double grouped = 0;
  for (const double size : info.groups) grouped += size >= 0 && size == std::floor(size) ? size : kNaN;
  const auto fits = [&](Span<const double> values) { return values.empty() || values.size() == rows; };
  if (info.labels.size() % std::max<size_t>(rows, 1) != 0 || !fits(info.weights) || !fits(info.lower_bounds) ||
      !fits(info.upper_bounds) || !fits(info.strata) || !fits(info.entries) ||
      !(info.groups.empty() || grouped == static_cast<double>(rows))) {
    fail("The matrix is damaged: its labels, weights or groups do not match its rows.");
  }
  return info;
}

RowInfo glue::read_labelled_rows(Context& context, const Objective& objective, SEXP matrix) {
  RowInfo info = read_row_info(field(matrix, "info"), glue::count(field(matrix, "rows")));
  info.settle(context.across_rows());
  check_labels(context, objective, info, Rcpp::as<std::string>(field(matrix, "name")));
  return info;
}

// The best constant margins for some `rows`, or those of the `base_score` if `params` has one.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_intercept(const Rcpp::List& params, SEXP rows, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const Params settings = glue::read_params(params);
  const Objective objective = make_objective(settings);
  const RowInfo info = glue::read_labelled_rows(context, objective, rows);
  if (settings.has("base_score")) return starting_margins(context, objective, info, settings["base_score"].numbers);
  return fit_intercept(context, objective, info);
}

// Each `eval_metric` of `params`, for some `rows` that have these margins.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_score(const Rcpp::List& params, SEXP rows, SEXP margins, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const Params settings = glue::read_params(params);
  const RowInfo info = glue::read_labelled_rows(context, make_objective(settings), rows);
  return score_margins(context, settings, info, glue::doubles(margins));
}

// The weighted `grad` and `hess` of some `rows` that have these margins, each as rows x outputs.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_gradients(const Rcpp::List& params, SEXP rows, SEXP margins, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  Objective objective = make_objective(glue::read_params(params));
  const RowInfo info = glue::read_labelled_rows(context, objective, rows);
  const size_t outputs = count_outputs(objective, info.targets);
  std::vector<Gradient> gradients(glue::doubles(margins).size());
  if (gradients.size() != info.rows * outputs) fail("There must be a margin for each row and output.");
  compute_gradients(context, objective, info, glue::doubles(margins), Random(0), gradients.data());
  const Rcpp::NumericVector g = glue::allocate_matrix(info.rows, outputs);
  const Rcpp::NumericVector h = glue::allocate_matrix(info.rows, outputs);
  std::transform(gradients.begin(), gradients.end(), REAL(g), [](Gradient own) { return own.g; });
  std::transform(gradients.begin(), gradients.end(), REAL(h), [](Gradient own) { return own.h; });
  return Rcpp::List::create(Named("grad") = g, Named("hess") = h);
}

// The predictions for these margins.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_responses(const Rcpp::List& params, const Rcpp::NumericVector& margins) {
  Context context;
  Rcpp::NumericVector responses = Rcpp::clone(margins);
  to_responses(context, make_objective(glue::read_params(params)), glue::writable(responses));
  return responses;
}
