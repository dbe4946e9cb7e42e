// Draws, orders and totals that R would take far longer over.

#include "core/data/orders.h"

#include "core/base/random.h"
#include "glue.h"

using namespace histboost;
using Rcpp::Named;

// Draws that leave R's generator alone.
// [[Rcpp::export(rng = false)]]
SEXP core_uniforms(int count, double seed) {
  const Rcpp::RObject draws = glue::allocate(REALSXP, count);
  const Span<double> out = glue::writable(draws);
  for (size_t i = 0; i < out.size(); ++i) out[i] = Random(static_cast<int64_t>(seed)).uniform(i);
  return draws;
}

// As order(strata, draws), by order_by_draws(). The `strata` may be NULL.
// [[Rcpp::export(rng = false)]]
SEXP core_order_draws(SEXP draws, SEXP strata) {
  const Rcpp::RObject order = glue::allocate(INTSXP, Rf_xlength(draws));
  const Span<int32_t> out(INTEGER(order), Rf_xlength(order));
  order_by_draws(glue::doubles(draws), glue::integers(strata), out);
  for (int32_t& item : out) ++item;
  return order;
}

// The `sorted` values from sort_and_rank(), and their `ranks` if those are wanted.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_sort_and_rank(SEXP values, bool with_ranks) {
  const Rcpp::RObject ranks = glue::allocate(REALSXP, with_ranks ? Rf_xlength(values) : 0);
  return Rcpp::List::create(Named("sorted") = sort_and_rank(glue::doubles(values), glue::writable(ranks)),
                            Named("ranks") = ranks);
}

// The total of the `values` in each of the `groups` from 1 to `count`. Any other group is left out.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_group_totals(const Rcpp::IntegerVector& groups, SEXP values, int count) {
  std::vector<double> totals(count);
  const Span<const double> own = glue::doubles(values);
  if (own.size() != static_cast<size_t>(groups.size())) fail("There must be a group for each value.");
  const double* value = own.data();
  for (const int group : groups) {
    if (group >= 1 && group <= count) totals[group - 1] += *value;
    ++value;
  }
  return totals;
}
