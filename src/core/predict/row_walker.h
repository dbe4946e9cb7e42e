#pragma once

#include <vector>

#include "core/predict/compiled_forest.h"

namespace histboost {

// Predicts a few rows one at a time, for which binning pages and starting threads would take longer than the trees do.
class RowWalker {
 public:
  static constexpr size_t kMostRows = 64;

  // It borrows the forest. `batch` says where tables keep the model's features, and how to read them.
  RowWalker(const CompiledForest& forest, const Batch& batch);

  // Adds the trees, in order, to the table's margins (rows x outputs).
  void add_trees(Table table, double* margins);

 private:
  void bin_dense_rows();
  void bin_sparse_rows(const SparseLines& lines);
  void walk(const Bin* bins, double* margins, size_t stride) const;

  const CompiledForest& forest_;
  Batch batch_;                           // of the features that the trees use
  std::vector<Bin> absent_bins_;          // a row's, for the value that sparse tables leave out
  std::vector<int32_t> first_of_column_;  // the first of those features that each column holds, or -1
  std::vector<Bin> bins_;                 // a row after another
};

}  // namespace histboost
