// Draws, orders and totals that R would take far longer over.

#include "core/data/orders.h"

#include "core/base/buffer.h"
#include "core/base/random.h"
#include "glue.h"

using namespace histboost;
using Rcpp::Named;

namespace {

// For each of some parts, the places of the items that are in it, given each item's part. Both count from 1.
Rcpp::List list_places(Span<const int32_t> parts, size_t count) {
  std::vector<size_t> sizes(count);
  for (const size_t part : parts) {
    if (part - 1 >= count) fail("A row's part is out of range.");
    ++sizes[part - 1];
  }
  Rcpp::List places(count);
  std::vector<int32_t*> next;
  for (R_xlen_t part = 0; part < places.size(); ++part) {
    places[part] = glue::allocate(INTSXP, sizes[part]);
    next.push_back(INTEGER(VECTOR_ELT(places, part)));
  }
  for (size_t item = 0; item < parts.size(); ++item) *next[parts[item] - 1]++ = static_cast<int32_t>(item) + 1;
  return places;
}

// Hands out some items in their `order`, which counts from 0, so that each pile gets its share of every stretch of it.
Rcpp::List deal_to_piles(Context& context, Span<const int32_t> order, size_t piles) {
  const Buffer<int32_t> pile_of(order.size());
  context.parallel_blocks(order.size(), 16384, [&](size_t begin, size_t end, int) {
    for (size_t i = begin, pile = begin % piles; i < end; ++i, pile = pile + 1 == piles ? 0 : pile + 1)
      pile_of[order[i]] = static_cast<int32_t>(pile) + 1;
  });
  return list_places(pile_of, piles);
}

}  // namespace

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
  Context context;
  order_by_draws(context, glue::doubles(draws), glue::integers(strata), out);
  for (int32_t& item : out) ++item;
  return order;
}

// Deals the rows to `piles` in the order of order(strata, runif(rows)), which each pile then lists in ascending order.
// [[Rcpp::export]]
Rcpp::List core_deal_by_strata(SEXP strata, int piles, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const Buffer<double> draws(Rf_xlength(strata));
  for (double& draw : draws) {
    for (draw = 0; draw <= 0 || draw >= 1;) draw = unif_rand();
  }
  const Buffer<int32_t> order(draws.size());
  order_by_draws(context, draws, glue::integers(strata), order);
  return deal_to_piles(context, order, std::max(piles, 1));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_places_by_part(const Rcpp::IntegerVector& parts, int count) {
  return list_places(glue::integers(parts), count);
}

// Each of the `cells` is a vector or a matrix, of which only the given one of the `columns` is read.
// [[Rcpp::export(rng = false)]]
std::vector<int32_t> core_rows_that_may_match(const Rcpp::List& cells, const std::vector<int>& columns, int rows) {
  std::vector<DenseColumn> views;
  for (SEXP values : cells) {
    const R_xlen_t end = static_cast<R_xlen_t>(columns.at(views.size())) * rows;
    if (end < rows || end > Rf_xlength(values)) fail("The matrix is damaged: rows are absent.");
    views.push_back(TYPEOF(values) == REALSXP ? DenseColumn(glue::doubles(values).data() + (end - rows))
                                              : DenseColumn(glue::integers(values).data() + (end - rows)));
  }
  std::vector<int32_t> found = rows_that_may_match(views, rows);
  for (int32_t& row : found) ++row;
  return found;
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
