#pragma once

#include <vector>

#include "core/predict/compiled_forest.h"

namespace histboost {

// Predicts one row at a time, and allocates nothing. It borrows the forest. Features are the model's.
class RowWalker {
 public:
  explicit RowWalker(const CompiledForest& forest);

  // NaN is missing.
  void set(size_t feature, double value);

  // Calls value_of(feature) only for those that the trees use.
  template <class ValueOf>
  void set_all(const ValueOf& value_of) {
    const std::vector<int32_t>& used = forest_.used_features();
    for (size_t i = 0; i < used.size(); ++i) bins_[i] = forest_.binning().cuts[i].bin(value_of(used[i]));
  }

  // To the value that the forest's sparse tables leave out.
  void set_all_absent() { bins_ = absent_bins_; }

  // Adds the trees, in order, to margins that are `stride` apart.
  void add_trees(double* margins, size_t stride) const;

 private:
  const CompiledForest& forest_;
  std::vector<Bin> absent_bins_;
  std::vector<Bin> bins_;
};

}  // namespace histboost
