#pragma once

#include "core/data/row_info.h"
#include "core/predict/compiled_forest.h"

namespace histboost {

class KnownColumns;

// Rows to train on or to evaluate, as XGBoost's DMatrix holds them: raw values, bins, or both. It borrows its arrays.
struct Dataset {
  std::string name;  // for messages
  RowInfo info;
  BatchSource* values = nullptr;  // as the model's features; null for a quantile matrix

  std::optional<BinnedMatrix> bins{};   // a tree booster makes them from the values if there are none
  std::vector<FeatureMatch> matches{};  // where the bins keep the model's features; empty if just as the model does
  std::string cache_folder{};           // for data on disk, where any further bins go too

  Span<const double> feature_weights{};  // for sampling the model's features
  Span<const double> units{};            // by row, in one process: the group that it is held out with, if there are any
  KnownColumns* known_columns = nullptr;  // any that were derived from these values for other models

  // By row, if trees are to learn with larger weights than those of `info`. A model's start and scores keep to those.
  Span<const double> learning_weights{};

  const BinnedMatrix& binned() const {
    if (!bins || bins->rows() != info.rows) fail("The matrix is damaged: rows are absent.");
    return *bins;
  }
};

// A fold of a cross-validation. It learns from the whole dataset, in which every row but these has a weight of zero.
struct Fold {
  Span<const int32_t> train;  // a row that is listed twice counts twice
  Span<const int32_t> test;   // which may be none
  bool scores_train = true;
  std::vector<double> shifts{};  // none, or for each output what this fold adds to the dataset's base margins
};

}  // namespace histboost
