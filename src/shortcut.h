#pragma once

#include <unordered_map>

#include "core/predict/row_walker.h"
#include "glue.h"

namespace histboost::glue {

// The quick way to predict a few rows, for a call that differs from an earlier one only in its table's values.
//
// Matching a table to a schema takes far longer than walking the trees, and its outcome depends only on the table's
// class, names and levels. So a shortcut keeps those, with the outcome. It reports no fault itself: it declines
// whatever it is not sure of, and leaves that to the general way.
class Shortcut {
 public:
  static constexpr size_t kMostRows = 64;  // as `shortcut_rows` in R

  // `call` is all else that the result depends on. `batch` is what as_batch() made of `table`.
  Shortcut(const CompiledForest& forest, SEXP call, SEXP table, const Rcpp::List& batch, const Rcpp::List& levels,
           const Rcpp::List& request);

  // Returns a matrix of rows x outputs, or NULL.
  SEXP predict(SEXP call, SEXP table);

 private:
  // One of the schema's features.
  struct Source {
    R_xlen_t column;

    // Only for a data frame.
    int type = NILSXP;
    Rcpp::RObject classes;
    Rcpp::RObject levels;
    std::vector<int32_t> codes;                  // of a factor's levels
    std::unordered_map<SEXP, int32_t> by_label;  // for text; R keeps one copy of each string, and `call_` holds these
  };

  // These return false to decline.
  bool add_matrix(SEXP table, size_t rows, double* margins);
  bool add_frame(SEXP table, size_t rows, double* margins);
  bool add_sparse(SEXP table, size_t rows, double* margins);
  bool read_cell(const Source& source, SEXP column, size_t row, double& value) const;

  double read_number(SEXP vector, size_t index) const;

  Rcpp::RObject call_;
  Rcpp::RObject classes_;
  Rcpp::RObject names_;
  size_t width_;
  double missing_;
  std::vector<Source> sources_;
  std::vector<int32_t> features_by_column_;  // negative for a column that is no feature

  RowWalker walker_;
  std::vector<double> start_;
  std::optional<Objective> objective_;  // none for margins
};

}  // namespace histboost::glue
