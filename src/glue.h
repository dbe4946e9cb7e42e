#pragma once

// Conversions between R's objects and the core's. Views borrow from the R objects, which the caller must keep alive.

// Rcpp's modules and sugar are slow to compile and of no use here. So is all of Eigen, which RcppExports.cpp asks for.
#define RCPP_NO_MODULES
#define RCPP_NO_SUGAR
#define RcppEigen__RcppEigen__h  // NOLINT(bugprone-reserved-identifier)
#include <Rcpp.h>

#include "core/gpu/gpu.h"
#include "core/model/model.h"
#include "core/objective/objective.h"

namespace histboost::glue {

// vectors.cpp. These read without converting or copying. NULL is empty, and any other type is an error.
Span<const double> doubles(SEXP vector);
Span<const int32_t> integers(SEXP vector);
Span<const uint8_t> bytes(SEXP vector);
// One number that is a count, or else an error.
size_t count(SEXP number);
// Of a list or an environment. NULL if it is absent.
SEXP field(SEXP from, const char* name);

// Uninitialised. Running out of memory unwinds the C++ stack on its way to R.
Rcpp::RObject allocate(SEXPTYPE type, size_t size);
Rcpp::NumericVector allocate_matrix(size_t rows, size_t columns);
Rcpp::NumericVector write_matrix(Span<const double> values, size_t rows, size_t columns);
// Only for a vector that no other R code holds.
inline Span<double> writable(SEXP vector) { return {REAL(vector), doubles(vector).size()}; }

std::string to_hex(uint64_t number);

// context.cpp. `machine` is made by machine_for() in R.
Resources read_resources(const Rcpp::List& machine);

// The rest check everything that the core relies on, since the objects may have been saved or edited.
// bins.cpp.
BinnedMatrix read_binned(Context& context, const Rcpp::List& binned);
std::vector<FeatureMatch> read_matches(SEXP matches, size_t features, const Cuts& cuts);

// labelled_rows.cpp. The second reads the `info` of a list with `rows` and a `name`, and has the objective check it.
RowInfo read_row_info(SEXP info, size_t rows);
RowInfo read_labelled_rows(Context& context, const Objective& objective, SEXP matrix);

// model.cpp. See docs/formats.md.
Schema read_schema(SEXP schema);  // without its derived features and lexicons, which only a model has
std::optional<LightGbmRules> read_lightgbm_rules(SEXP schema);
// A model from histboost() sorts them, which is told by its outputs' names, and so does one from XGBoost 3.4.
bool sorts_quantiles(SEXP state);
Rcpp::List write_derived(const std::vector<DerivedFeature>& derived);
// Constraints count only once resolve_constraints() has put them in terms of the features' numbers.
Params read_params(const Rcpp::List& params);
Rcpp::RObject write_param(const ParamSpec& spec, const ParamValue& value);
// From a model's state, or a list like it. Without `with_schema` it has only the number of features, which is quick.
// Its `forest` may be a pointer from core_run_trials().
Model read_model(SEXP state, bool with_schema = true);
// Any array that the forest still borrows from its `source` in R is not copied.
Rcpp::List write_forest(const Forest& forest, SEXP source = R_NilValue);
// A forest of such arrays, for the caller to fill.
Rcpp::List allocate_forest(size_t trees, size_t nodes, size_t values, size_t categories);
SEXP write_position_bias(const std::vector<PositionBias>& biases);

}  // namespace histboost::glue
