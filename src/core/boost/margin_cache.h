#pragma once

#include <memory>
#include <optional>

#include "core/backend/backend.h"
#include "core/boost/dataset.h"
#include "core/distributed/column_share.h"
#include "core/predict/compiled_forest.h"

namespace histboost {

// The margins of one dataset under each fold's trees so far, so that a round only has to add its own. XGBoost calls
// this the prediction cache.
//
// Trees are added on the dataset's bins, by the back end, if their thresholds are among its cuts. That holds for every
// tree that was grown on the same cuts. Any others, such as an earlier model's, are predicted from the raw values.
class MarginCache {
 public:
  // `values` is rows x outputs x folds.
  MarginCache(Context& context, const Dataset& data, Span<double> values, size_t features, size_t outputs);

  // Has a back end keep the margins. Those of the training rows are kept by the learner, on `cuts`.
  void keep_on(Backend& backend);
  void keep_with(Margins& learners, const Cuts& cuts);
  // Brings them all back to the host, so that the dataset's bins can be replaced.
  void release();

  // If ranks split the columns, this rank's part of the dataset's bins among the others'.
  const distributed::ColumnShare* column_share();

  void add(size_t fold, const ForEachTree& trees);
  // The leaf that each row reaches.
  void find_leaves(const Tree& tree, Span<int32_t> leaves);
  Span<double> fetch(size_t fold);

 private:
  // The trees in terms of the bins, or nothing if the raw values would serve better.
  std::optional<BinnedForest> on_bins(const ForEachTree& trees);

  Context& context_;
  const Dataset& data_;
  Span<double> values_;
  size_t features_;
  size_t outputs_;
  std::optional<distributed::ColumnShare> share_;
  std::unique_ptr<Margins> own_margins_;
  Margins* margins_ = nullptr;  // null while they are only on the host
  const Cuts* cuts_ = nullptr;
  std::vector<FeatureMatch> matches_;
  bool has_warned_ = false;
};

}  // namespace histboost
