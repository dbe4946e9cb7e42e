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
  std::vector<Score> metrics;
  std::vector<double> responses;
};

// NULL if it is absent. A saved model lacks the parameters that came later, which its objective does not use.
SEXP field_of(const Rcpp::List& from, const char* name) {
  return from.containsElementNamed(name) ? from[name] : R_NilValue;
}

template <class T>
void read_field(const Rcpp::List& from, const char* name, T& to) {
  if (!Rf_isNull(field_of(from, name))) to = Rcpp::as<T>(field_of(from, name));
}

ObjectiveParams read_params(const Rcpp::List& from) {
  ObjectiveParams params{};
  params.objective = Rcpp::as<std::string>(from["objective"]);
  params.num_class = glue::count(from["num_class"]);
  params.scale_pos_weight = from["scale_pos_weight"];
  params.huber_slope = from["huber_slope"];
  params.tweedie_variance_power = from["tweedie_variance_power"];
  params.max_delta_step = from["max_delta_step"];
  read_field(from, "quantile_alpha", params.quantile_alpha);
  read_field(from, "expectile_alpha", params.expectile_alpha);
  read_field(from, "aft_loss_distribution", params.aft_loss_distribution);
  read_field(from, "aft_loss_distribution_scale", params.aft_loss_distribution_scale);
  read_field(from, "lambdarank_pair_method", params.lambdarank_pair_method);
  read_field(from, "lambdarank_num_pair_per_sample", params.lambdarank_num_pair_per_sample);
  read_field(from, "lambdarank_normalization", params.lambdarank_normalization);
  read_field(from, "lambdarank_score_normalization", params.lambdarank_score_normalization);
  read_field(from, "lambdarank_unbiased", params.lambdarank_unbiased);
  read_field(from, "lambdarank_bias_norm", params.lambdarank_bias_norm);
  read_field(from, "ndcg_exp_gain", params.ndcg_exp_gain);
  const Span<const double> bias = glue::doubles(field_of(from, "position_bias"));
  const size_t positions = bias.size() / 2;
  for (size_t i = 0; i < positions; ++i) params.position_bias.push_back({bias[i], bias[positions + i]});
  return params;
}

bool groups_cover_rows(const RowInfo& info) {
  double rows = 0;
  for (const double size : info.groups) rows += size >= 0 && size == std::floor(size) ? size : kNaN;
  return info.groups.empty() || rows == static_cast<double>(info.rows);
}

}  // namespace

Objective glue::read_objective(const Rcpp::List& params) { return make_objective(read_params(params)); }

SEXP glue::write_position_bias(const Objective& objective) {
  const auto* ranking = std::get_if<LambdaRank>(&objective);
  if (ranking == nullptr || ranking->biases.empty()) return R_NilValue;
  const size_t positions = ranking->biases.size();
  const Rcpp::NumericVector matrix = allocate_matrix(positions, 2);
  for (size_t i = 0; i < positions; ++i) {
    writable(matrix)[i] = ranking->biases[i].clicked;
    writable(matrix)[positions + i] = ranking->biases[i].passed_over;
  }
  return matrix;
}

RowShare glue::read_row_share(const Rcpp::List& from) {
  if (Rf_isNull(field_of(from, "row_share"))) return {};
  const Rcpp::List share = from["row_share"];
  return {Group::world(), glue::count(share["first_row"]), Rcpp::as<bool>(share["is_stand_in"])};
}

RowInfo glue::read_row_info(const Rcpp::List& from) {
  const auto field = [&](const char* name) { return doubles(field_of(from, name)); };
  const auto rows = glue::count(from["rows"]);
  const RowInfo info{rows,
                     field("label"),
                     field("weight"),
                     field("group"),
                     field("label_lower_bound"),
                     field("label_upper_bound"),
                     read_row_share(from)};
  const auto fits = [&](Span<const double> column) { return column.empty() || column.size() == rows; };
  if (rows == 0 || info.labels.size() % rows != 0 || !fits(info.weights) || !fits(info.lower_bounds) ||
      !fits(info.upper_bounds) || !groups_cover_rows(info)) {
    fail("The matrix is damaged: its labels, weights or groups do not match its rows.");
  }
  return info;
}

// Checks the labels, and returns the number of margins that a row has.
// [[Rcpp::export(rng = false)]]
int core_count_outputs(const Rcpp::List& params, const Rcpp::List& from, const std::string& name,
                       const Rcpp::List& machine) {
  const Objective objective = glue::read_objective(params);
  const RowInfo info = glue::read_row_info(from);
  check_labels(*glue::read_context(machine), objective, info, name);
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
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(params["eval_metric"])) {
    scorer.metrics.push_back(make_metric(name, read_params(params), scorer.info));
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
  for (const Score& score : scorer.metrics) {
    scores.push_back(score(*scorer.context, scorer.responses, scorer.info));
  }
  return scores;
}

// [[Rcpp::export(rng = false)]]
void core_end_scorer(SEXP pointer) { Rcpp::XPtr<Scorer>(pointer).release(); }
