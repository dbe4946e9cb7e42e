#pragma once

#include "glue.h"

namespace histboost::glue {

// Pulls batches from a source made by new_source() in R.
class RSource final : public BatchSource {
 public:
  explicit RSource(const Rcpp::List& source) : reset_(source["reset"]), next_(source["next_batch"]) {}

  void reset() override { reset_(); }
  bool exhausted() const override { return exhausted_; }
  const Schema& schema() const override { return schema_; }

  const Batch* next() override {
    held_ = R_NilValue;  // so that two batches need never be alive at once
    held_ = next_();
    if (held_.isNULL()) return nullptr;
    const Rcpp::List batch(held_);
    read_schema(batch["features"]);
    batch_ = read_batch(batch, schema_.size());
    exhausted_ = Rcpp::as<bool>(batch["last"]);
    return &batch_;
  }

 private:
  void read_schema(const Rcpp::List& features) {
    const Rcpp::CharacterVector names = features["names"];
    const Span<const int32_t> categorical = integers(features["categorical"]);
    const Rcpp::List label_ranks = features["label_ranks"];
    schema_.clear();
    for (R_xlen_t f = 0; f < std::min<R_xlen_t>(names.size(), static_cast<R_xlen_t>(categorical.size())); ++f) {
      const Span<const int32_t> ranks = integers(f < label_ranks.size() ? label_ranks[f] : R_NilValue);
      schema_.push_back({Rcpp::as<std::string>(names[f]), categorical[f] != 0, {ranks.begin(), ranks.end()}});
    }
  }

  Rcpp::Function reset_;
  Rcpp::Function next_;
  Rcpp::RObject held_;
  Batch batch_;
  Schema schema_;
  bool exhausted_ = false;
};

}  // namespace histboost::glue
