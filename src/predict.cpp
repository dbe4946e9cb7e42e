// Predictions, leaves and SHAP values, from raw tables and from binned matrices.

#include "core/boost/predictor.h"
#include "tables.h"

using namespace histboost;

namespace {

// What a model keeps from one prediction to the next, behind the pointer in its `compiled` field.
struct Compiled {
  // The model's fields are held, so R must copy one to change it, and the copy has another address.
  Rcpp::List fields;
  Predictor predictor;
  // The last call for a few rows: all that its result depended on but its table, and that table's match.
  Rcpp::RObject call{};
  std::optional<glue::KeptMatch> match{};
  size_t columns = 0;  // of its result
};

// Null if there is none, as after readRDS().
Compiled* find_compiled(SEXP pointer) {
  return TYPEOF(pointer) == EXTPTRSXP ? static_cast<Compiled*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

// `from` is made by prediction_job() in R.
PredictRequest read_request(const Rcpp::List& from) {
  const std::vector<std::string> kinds{"values", "outputmargin", "predleaf", "predcontrib", "predinteraction"};
  const auto kind = std::find(kinds.begin(), kinds.end(), Rcpp::as<std::string>(from["kind"])) - kinds.begin();
  const Rcpp::IntegerVector rounds = from["rounds"];
  return {static_cast<PredictRequest::Kind>(kind),
          static_cast<size_t>(rounds.at(0) - 1),
          rounds.at(1),
          from["approximate"],
          from["drops_trees"],
          glue::doubles(glue::field(from, "base_margin")),
          Rf_asReal(glue::field(from, "missing"))};
}

// Has predict(context, request, result) fill a new matrix, and tells the request's `advance` of the rows that are done.
template <class Predict>
Rcpp::NumericVector fill_result(const Predictor& predictor, size_t rows, const Rcpp::List& from,
                                const Predict& predict) {
  PredictRequest request = read_request(from);
  size_t reported = 0;
  request.report = [&, advance = glue::field(from, "advance")](double share) {
    const auto done = static_cast<size_t>(share * static_cast<double>(rows));
    if (Rf_isNull(advance) || done - reported < std::max<size_t>(rows / 256, 1)) return;
    Rcpp::Function{advance}(static_cast<double>(done - std::exchange(reported, done)));
  };
  Rcpp::NumericVector result = glue::allocate_matrix(rows, predictor.columns(request));
  predict(request, glue::writable(result));
  return result;
}

// Whether R would pass these base margins on as they are, and would leave the predictions from them as they are too.
bool are_plain_margins(SEXP margins, size_t rows, size_t outputs) {
  if (TYPEOF(margins) != REALSXP || Rf_isObject(margins) || Rf_xlength(Rf_getAttrib(margins, R_DimSymbol)) > 2)
    return false;
  const Span<const double> values = glue::doubles(margins);
  return values.size() == rows * outputs && static_cast<size_t>(Rf_nrows(margins)) == rows &&
         std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

}  // namespace

// Returns `cached` if it is live and was made from the same `fields` of a model, and otherwise a new one.
// [[Rcpp::export(rng = false)]]
SEXP core_predictor(SEXP cached, const Rcpp::List& fields) {
  const Compiled* old = find_compiled(cached);
  const auto is_same = [](SEXP a, SEXP b) { return a == b; };
  if (old != nullptr && std::equal(fields.begin(), fields.end(), old->fields.begin(), is_same)) return cached;
  return Rcpp::XPtr<Compiled>(new Compiled{fields, Predictor(glue::read_model(fields, false))});
}

// [[Rcpp::export(rng = false)]]
double core_count_columns(SEXP pointer, const Rcpp::List& request) {
  return static_cast<double>(find_compiled(pointer)->predictor.columns(read_request(request)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_table(SEXP pointer, const Rcpp::List& from, const Rcpp::List& request,
                                       const Rcpp::List& machine) {
  Predictor& predictor = find_compiled(pointer)->predictor;
  Context context(glue::read_resources(machine));
  const Batch batch = glue::read_batch(from, predictor.model().schema.size());
  return fill_result(predictor, batch.table.rows, request, [&](const PredictRequest& wanted, Span<double> result) {
    predictor.predict(context, wanted, batch, result);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_binned(SEXP pointer, const Rcpp::List& binned, SEXP from, const Rcpp::List& request,
                                        const Rcpp::List& machine) {
  Predictor& predictor = find_compiled(pointer)->predictor;
  Context context(glue::read_resources(machine));
  const BinnedMatrix matrix = glue::read_binned(context, binned);
  const std::vector<FeatureMatch> matches = glue::read_matches(from, predictor.model().schema.size(), matrix.cuts());
  return fill_result(predictor, matrix.rows(), request, [&](const PredictRequest& wanted, Span<double> result) {
    predictor.predict(context, wanted, matrix, matches, result);
  });
}

// What a model's Finisher makes of some predictions (rows x outputs) that have been through its link.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_finish_rows(SEXP state, const Rcpp::NumericMatrix& values) {
  const Finisher finisher(glue::read_params(glue::field(state, "params")), values.ncol(), glue::sorts_quantiles(state));
  if (finisher.picks_class()) {
    const Rcpp::NumericVector classes = glue::allocate_matrix(values.nrow(), 1);
    finisher.pick_classes(glue::doubles(values), glue::writable(classes));
    return classes;
  }
  const Rcpp::NumericVector sorted = glue::write_matrix(glue::doubles(values), values.nrow(), values.ncol());
  finisher.sort_quantiles(values.nrow(), glue::writable(sorted));
  return sorted;
}

// For each derived feature, the share of its importance that goes to each of its inputs.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_input_shares(SEXP pointer) {
  Predictor& predictor = find_compiled(pointer)->predictor;
  Rcpp::List shares(predictor.model().schema.derived.size());
  for (R_xlen_t d = 0; d < shares.size(); ++d) shares[d] = predictor.credit_for({}).shares(d);
  return shares;
}

// After `request` has been met for a table of a few rows. See KeptMatch for `table` and the next three.
// [[Rcpp::export(rng = false)]]
void core_keep_match(SEXP pointer, SEXP call, const Rcpp::List& request, SEXP table, const Rcpp::List& batch,
                     SEXP columns, const Rcpp::List& levels, const Rcpp::List& machine) {
  Compiled& compiled = *find_compiled(pointer);
  compiled.call = R_NilValue;  // in case of a fault part way
  compiled.predictor.set_few(read_request(request), compiled.match.emplace(table, batch, columns, levels).batch(),
                             glue::read_resources(machine).simd);
  compiled.columns = compiled.predictor.columns(read_request(request));
  compiled.call = call;
}

// Returns a matrix of predictions or margins, or NULL unless the call differs from that one only in the values of its
// table and of any base margins.
// [[Rcpp::export(rng = false)]]
SEXP core_predict_again(SEXP pointer, SEXP call, SEXP from, SEXP base_margins) {
  Compiled* compiled = find_compiled(pointer);
  if (compiled == nullptr || !compiled->match) return R_NilValue;
  if (call != compiled->call && !R_compute_identical(call, compiled->call, IDENT_USE_CLOENV)) return R_NilValue;
  std::optional<Table> table = compiled->match->view(from);
  if (!table) return R_NilValue;
  Predictor& predictor = compiled->predictor;
  if (!Rf_isNull(base_margins) && !are_plain_margins(base_margins, table->rows, predictor.model().outputs()))
    return R_NilValue;
  const auto columns = static_cast<int>(compiled->columns);
  const Rcpp::Shield<SEXP> result(Rf_allocMatrix(REALSXP, static_cast<int>(table->rows), columns));
  const bool is_done = predictor.predict_few(std::move(*table), glue::writable(result), glue::doubles(base_margins));
  return is_done ? SEXP(result) : R_NilValue;
}
