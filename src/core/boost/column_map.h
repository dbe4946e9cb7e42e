#pragma once

#include "core/data/cuts.h"
#include "core/model/model.h"
#include "core/predict/compiled_forest.h"
#include "core/tree/tree_params.h"

namespace histboost {

// Between a model's features and the columns of the bins that it trains on. They differ only when training goes on with
// a matrix that has its columns or levels in another order. Trees are grown on the columns, and then restated.
class ColumnMap {
 public:
  // With no matches, the two are the same.
  explicit ColumnMap(Span<const FeatureMatch> matches = {});

  Tree to_model(Tree tree) const;
  Cuts to_model(const Cuts& cuts) const;
  // The model's parameters for a tree, with its constraints and the features' weights in the columns' order.
  TreeParams to_columns(const Model& model, Span<const double> feature_weights) const;

 private:
  int32_t model_code(size_t column, int32_t code) const {
    return codes_[column].empty() ? code : codes_[column].at(code);
  }

  std::vector<int32_t> columns_;             // by feature
  std::vector<int32_t> features_;            // by column
  std::vector<std::vector<int32_t>> codes_;  // by column, the model's code for each of its own
};

}  // namespace histboost
