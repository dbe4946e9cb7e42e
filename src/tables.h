#pragma once

// The one reader of R's tables. R matches a table's columns and levels to a schema, in as_batch(); this makes views of
// its cells, which the core reads in place.

#include <unordered_map>

#include "glue.h"

namespace histboost::glue {

// `batch` is made by as_batch().
Batch read_batch(const Rcpp::List& batch, size_t features);

// Pulls batches from a source made by new_source().
class RSource final : public BatchSource {
 public:
  explicit RSource(const Rcpp::List& source);

  void reset() override { reset_(); }
  const Batch* next() override;
  bool exhausted() const override { return exhausted_; }
  const Schema& schema() const override { return schema_; }
  size_t count_rows() override { return known_rows_.isNULL() ? BatchSource::count_rows() : count(known_rows_); }

 private:
  void update_schema(SEXP schema);

  Rcpp::Function reset_;
  Rcpp::Function next_;
  Rcpp::Function last_schema_;
  Rcpp::RObject known_rows_;
  Rcpp::RObject held_batch_;
  Rcpp::RObject held_schema_;
  Rcpp::RObject held_texts_;
  TextColumns text_columns_;  // of those, so that the next pass need not split them into words again
  Schema schema_;
  std::optional<Recoder> recoder_;  // for a model from another program that is being trained further
  bool exhausted_ = false;
};

// A table's match to a schema, kept for later tables of a few rows.
//
// Matching takes far longer than walking the trees, and its outcome depends only on a table's form: its class and
// names, and its columns' types, classes and levels. This reports no fault itself. It declines whatever it is not sure
// of, and leaves that to as_batch().
class KeptMatch {
 public:
  // `batch` is what as_batch() made of `table`, and `columns` are those of the features in it, counted from 1.
  KeptMatch(SEXP table, const Rcpp::List& batch, SEXP columns, const Rcpp::List& levels);

  // How to read the features from the tables that view() gives.
  const Batch& batch() const { return batch_; }
  // A view that lasts until the next, or nothing if the table has another form or more than a few rows.
  std::optional<Table> view(SEXP table);

 private:
  // The form of a data frame's column.
  struct Column {
    R_xlen_t place;
    int type;
    Rcpp::RObject classes;
    Rcpp::RObject levels;
    bool is_free_text = false;
    int32_t na_level = 0;                               // its place among the schema's levels, from 1, if it is one
    Span<const int32_t> codes{};                        // of a factor: the schema's code for each of its levels
    std::unordered_map<SEXP, int32_t> level_of_text{};  // R keeps one copy of each string, and `levels` holds these
    std::vector<int32_t> numbers{};                     // the schema's levels, in the table that is being viewed
  };

  static std::optional<DenseColumn> view_column(Column& form, bool is_factor, SEXP column, size_t rows);

  Rcpp::RObject classes_;
  Rcpp::RObject names_;
  size_t width_;
  std::vector<Column> columns_;
  Rcpp::RObject held_codes_;
  std::vector<int32_t> every_code_;
  Batch batch_;
};

}  // namespace histboost::glue
