#pragma once

#include "core/data/binned_matrix.h"
#include "core/predict/shap_walk.h"

namespace histboost {

// A matrix to explain, as a back end sees it: blocks of kShapRows rows, whose bins it reads and whose sums it writes.
struct ShapTask {
  const ShapForest& forest;
  const BinnedMatrix& matrix;
  ShapMethod method;

  // Rows x outputs x (features + 1), and for interactions x (features + 1) again. The last slice is the intercept's.
  Span<double> result;
  size_t features;

  // Told the share of the work that is done, now and then, on the thread that made the context.
  std::function<void(double)> report;

  size_t outputs() const { return forest.trees.size(); }
  size_t used_features() const { return forest.features.size(); }
  size_t blocks() const { return divide_up(matrix.rows(), kShapRows); }
  size_t rows_in(size_t block) const { return smaller(kShapRows, matrix.rows() - block * kShapRows); }

  // The sizes of a ShapBlock's arrays.
  size_t stride() const { return rows_in(0); }
  size_t bin_count() const { return forest.columns.size() * kShapRows; }
  size_t sum_count() const { return used_features() * (method.needs_pairs() ? 1 + used_features() : 1) * stride(); }
  size_t buffer_count() const { return forest.buffers * kShapRows; }
  size_t log_slope_count() const { return method.needs_pairs() ? buffer_count() : 0; }

  // Roughly the time that a tree takes for a row, in steps.
  double cost(const ShapTree& tree) const {
    if (method.approximate) return tree.height;
    const auto walks = static_cast<double>(divide_up(tree.points, kShapPoints));
    return walks * tree.steps * (method.interactions ? 1 + tree.height / 2 : 1);
  }

  void read_bins(size_t block, Bin* bins) const;

  // Into a result that is zero but for the intercept.
  void write_sums(size_t block, size_t output, const double* sums) const;
};

}  // namespace histboost
