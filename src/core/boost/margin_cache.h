#pragma once

#include "core/boost/dataset.h"
#include "core/boost/margins.h"
#include "core/distributed/by_columns.h"

namespace histboost {

// The margins of one dataset under each model's trees so far, so that a round only has to add its own. XGBoost calls
// this the prediction cache.
//
// Trees are added on the dataset's bins, by the back end, if their thresholds are among its cuts. That holds for every
// tree that was grown on the same cuts. Any others, such as an earlier model's, are predicted from the raw values.
class MarginCache {
 public:
  // `values` is rows x outputs x models.
  MarginCache(Context& context, const Dataset& data, Span<double> values, size_t features, size_t outputs)
      : context_(context), data_(data), values_(values), features_(features), outputs_(outputs) {}

  // Has a back end keep the margins.
  void keep_on(Backend& backend) {
    if (data_.info.rows == 0) return;
    const distributed::ColumnShare* share = column_share();
    own_margins_ = share != nullptr ? std::make_unique<distributed::ColumnMargins>(*share, values_)
                                    : backend.make_margins(data_.binned(), values_);
    keep_with(*own_margins_, share != nullptr ? share->all_cuts() : data_.binned().cuts());
  }

  // Those of the training rows are kept by the learner instead, on `cuts`.
  void keep_with(Margins& learners, const Cuts& cuts) {
    if (cuts.size() < features_) fail("The matrix is damaged: columns are absent.");
    margins_ = &learners;
    cuts_ = &cuts;
    matches_ = data_.matches;
    while (matches_.size() < features_) matches_.push_back({static_cast<int32_t>(matches_.size()), {}, 0});
  }

  // Brings them all back to the host, so that the dataset's bins can be replaced.
  void release() {
    if (margins_ != nullptr) std::exchange(margins_, nullptr)->fetch(0, values_.size());
    own_margins_.reset();
  }

  DeviceRows* device_rows() { return margins_ != nullptr ? margins_->with_labels(data_.info) : nullptr; }

  // If ranks split the columns, this rank's part of the dataset's bins among the others'.
  const distributed::ColumnShare* column_share() {
    if (context_.across_columns().is_alone()) return nullptr;
    return share_ ? &*share_ : &share_.emplace(context_, data_.binned());
  }

  void add(size_t model, const ForEachTree& trees) {
    if (data_.info.rows == 0) return;
    if (std::optional<BinnedForest> forest = on_bins(trees)) {
      for (TreeRoot& tree : forest->trees) tree.output += static_cast<int32_t>(model * outputs_);
      return margins_->add(*forest);
    }
    const Span<double> margins = fetch(model);
    add_trees(context_, trees, features_, *data_.values, data_.info.rows, margins);
    if (margins_ != nullptr) margins_->send(model * margins.size(), margins.size());
  }

  // The leaf that each row reaches.
  void find_leaves(const Tree& tree, Span<int32_t> leaves) {
    Tree numbered = tree;
    number_leaves(numbered, 0);
    const ForEachTree trees = each_of({&numbered, 1});
    if (const std::optional<BinnedForest> forest = on_bins(trees)) return margins_->find_leaves(*forest, leaves);
    std::vector<double> numbers(leaves.size());
    add_trees(context_, trees, features_, *data_.values, leaves.size(), numbers);
    std::copy(numbers.begin(), numbers.end(), leaves.begin());
  }

  Span<double> fetch(size_t model) {
    const size_t cells = data_.info.rows * outputs_;
    if (margins_ != nullptr) margins_->fetch(model * cells, cells);
    return values_.subspan(model * cells, cells);
  }

 private:
  // The trees in terms of the bins, or nothing if the raw values would serve better.
  std::optional<BinnedForest> on_bins(const ForEachTree& trees) {
    if (margins_ == nullptr) return std::nullopt;
    BinnedForest forest;
    bool is_exact = true;
    const bool has_values = data_.values != nullptr;
    trees([&](const Tree& tree) { is_exact &= (is_exact || !has_values) && bin_tree(tree, *cuts_, matches_, forest); });
    if (is_exact) return forest;
    if (share_) {
      fail("With the columns split between ranks, `xgb_model` must have been trained on the same `data`, ",
           "with the same `max_bin`.");
    }
    if (has_values) return std::nullopt;
    if (!std::exchange(has_warned_, true)) warn_of_other_cuts(context_, data_.name);
    return forest;
  }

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
