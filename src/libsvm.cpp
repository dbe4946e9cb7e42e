// LIBSVM text as the arrays of a sparse matrix.

#include "core/data/libsvm.h"

#include "glue.h"

using namespace histboost;

// `indexing_mode` is XGBoost's: 0 counts from 0, a positive one from 1, and a negative one detects which.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_parse_libsvm(const Rcpp::RawVector& bytes, int indexing_mode) {
  const IndexBase base = indexing_mode == 0 ? IndexBase::zero : indexing_mode > 0 ? IndexBase::one : IndexBase::detect;
  const Span<const char> text(reinterpret_cast<const char*>(bytes.begin()), bytes.size());
  const LibsvmRows rows = parse_libsvm(text, base);
  return Rcpp::List::create(Rcpp::Named("starts") = rows.starts, Rcpp::Named("columns") = rows.columns,
                            Rcpp::Named("values") = rows.values, Rcpp::Named("width") = rows.width,
                            Rcpp::Named("label") = rows.labels, Rcpp::Named("weight") = rows.weights,
                            Rcpp::Named("qid") = rows.query_ids);
}
