#pragma once

#include "core/model/model.h"
#include "core/predict/compiled_forest.h"
#include "core/tree/tree_params.h"

namespace histboost {

// Between a model's features and the columns of the bins that it trains on. They differ only when training goes on with
// a matrix that has its columns or levels in another order. Trees are grown on the columns, and then restated.
class ColumnMap {
 public:
  // With no matches, the two are the same.
  explicit ColumnMap(Span<const FeatureMatch> matches = {}) : features_(matches.size()), codes_(matches.size()) {
    for (const FeatureMatch& match : matches) {
      features_.at(match.feature) = static_cast<int32_t>(columns_.size());
      columns_.push_back(match.feature);
      std::vector<int32_t>& codes = codes_[match.feature];
      for (size_t code = 0; code < match.codes.size(); ++code) {
        if (match.codes[code] < 0) continue;
        codes.resize(larger<size_t>(codes.size(), match.codes[code] + 1));
        codes[match.codes[code]] = static_cast<int32_t>(code);
      }
    }
  }

  Tree to_model(Tree tree) const {
    for (Node& node : tree.nodes) {
      if (node.is_leaf() || columns_.empty()) continue;
      for (int32_t& code : node.categories) code = model_code(node.feature, code);
      std::sort(node.categories.begin(), node.categories.end());
      node.feature = features_[node.feature];
    }
    return tree;
  }

  Cuts to_model(const Cuts& cuts) const {
    if (columns_.empty()) return cuts;
    Cuts restated;
    for (const int32_t column : columns_) {
      const FeatureCuts& own = cuts[column];
      std::vector<double> values = own.values();
      for (double& value : values) value = own.categorical() ? model_code(column, static_cast<int32_t>(value)) : value;
      restated.emplace_back(own.categorical(), std::move(values), own.usual());
    }
    return restated;
  }

  // The model's parameters for a tree, with its constraints and the features' weights in the columns' order.
  TreeParams to_columns(const Model& model, Span<const double> feature_weights) const {
    const size_t features = model.schema.size();
    const auto reorder = [&](auto& values, const char* name) {
      if (!values.empty() && values.size() != features) fail("`", name, "` must have a value for each column.");
      const auto by_feature = values;
      for (size_t f = 0; f < smaller(values.size(), columns_.size()); ++f) values[columns_[f]] = by_feature[f];
    };
    TreeParams params(model.params);
    params.feature_weights.assign(feature_weights.begin(), feature_weights.end());
    reorder(params.feature_weights, "feature_weights");
    reorder(params.monotone_constraints, "monotone_constraints");
    for (std::vector<int32_t>& set : params.interaction_constraints) {
      for (int32_t& feature : set) {
        if (static_cast<size_t>(feature) >= features)
          fail("`interaction_constraints` names a column that is not there.");
        if (!columns_.empty()) feature = columns_[feature];
      }
    }
    cover_derived(model.schema, params);
    return params;
  }

 private:
  // A derived feature has its inputs' mean weight and no direction, and is in each set that has all of its inputs.
  static void cover_derived(const Schema& schema, TreeParams& params) {
    if (!params.monotone_constraints.empty()) params.monotone_constraints.resize(schema.size_with_derived());
    for (size_t d = 0; d < schema.derived.size(); ++d) {
      const std::vector<int32_t>& inputs = schema.derived[d].inputs;
      if (std::vector<double>& weights = params.feature_weights; !weights.empty()) {
        weights.push_back(0);
        for (const int32_t input : inputs) weights.back() += weights[input] / static_cast<double>(inputs.size());
      }
      for (std::vector<int32_t>& set : params.interaction_constraints) {
        const auto is_member = [&](int32_t input) { return std::find(set.begin(), set.end(), input) != set.end(); };
        if (std::all_of(inputs.begin(), inputs.end(), is_member))
          set.push_back(static_cast<int32_t>(schema.size() + d));
      }
    }
  }

  int32_t model_code(size_t column, int32_t code) const {
    return codes_[column].empty() ? code : codes_[column].at(code);
  }

  std::vector<int32_t> columns_;             // by feature
  std::vector<int32_t> features_;            // by column
  std::vector<std::vector<int32_t>> codes_;  // by column, the model's code for each of its own
};

}  // namespace histboost
