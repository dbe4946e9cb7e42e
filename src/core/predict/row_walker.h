#pragma once

#include "core/predict/compiled_forest.h"

namespace histboost {

// Predicts a few rows one at a time, for which binning pages and starting threads would take longer than the trees do.
class RowWalker {
 public:
  static constexpr size_t kMostRows = 64;

  // It borrows the forest. `batch` says where tables keep the model's features, and how to read them.
  RowWalker(const CompiledForest& forest, const Batch& batch)
      : forest_(forest), batch_(forest.narrow(batch)), first_of_column_(batch.table.columns, -1) {
    for (const FeatureCuts& cuts : forest.binning().cuts) absent_bins_.push_back(cuts.default_bin());
    if (absent_bins_.empty()) absent_bins_.push_back(kMissingBin);  // a leaf's rule reads the first, to no effect
    for (size_t i = batch_.features.size(); i-- > 0;)
      first_of_column_[batch_.features[i].column] = static_cast<int32_t>(i);
  }

  // Adds the trees, in order, to the table's margins (rows x outputs).
  void add_trees(Table table, double* margins) {
    const size_t rows = table.rows;
    batch_.table = std::move(table);
    bins_.clear();
    for (size_t row = 0; row < rows; ++row) bins_.insert(bins_.end(), absent_bins_.begin(), absent_bins_.end());
    const auto* lines = std::get_if<SparseLines>(&batch_.table.cells);
    lines != nullptr ? bin_sparse_rows(*lines) : bin_dense_rows();
    for (size_t row = 0; row < rows; ++row) walk(&bins_[row * absent_bins_.size()], margins + row, rows);
  }

 private:
  void bin_dense_rows() {
    const Window window(batch_, 0, batch_.table.rows);
    for (size_t i = 0; i < batch_.features.size(); ++i) {
      CellReader cells(window, i);
      cells.next();
      const FeatureCuts& cuts = forest_.binning().cuts[i];
      for (size_t row = 0; row < cells.count; ++row) bins_[row * absent_bins_.size() + i] = cuts.bin(cells.values[row]);
    }
  }

  // By their entries, which may be far fewer than the features.
  void bin_sparse_rows(const SparseLines& lines) {
    const Span<const int32_t> starts = lines.starts;
    const std::vector<FeatureSource>& features = batch_.features;
    for (int32_t k = 0; k < starts[starts.size() - 1]; ++k) {
      const auto line = static_cast<int32_t>(std::upper_bound(starts.begin(), starts.end(), k) - starts.begin() - 1);
      const auto [row, column] = lines.by_row ? std::pair(line, lines.indices[k]) : std::pair(lines.indices[k], line);
      const double value = lines.values[k] == batch_.missing ? kNaN : lines.values[k];
      for (size_t i = first_of_column_[column]; i < features.size() && features[i].column == column; ++i) {
        bins_[row * absent_bins_.size() + i] = forest_.binning().cuts[i].bin(value);
      }
    }
  }

  // Each step of a walk waits on two loads, so several trees are walked together, without a branch on the way taken.
  void walk(const Bin* bins, double* margins, size_t stride) const {
    constexpr size_t kWays = 8;
    const BinnedForest& forest = forest_.forest();
    const BinnedNode* nodes = forest.nodes.data();
    for (size_t first = 0; first < forest.trees.size(); first += kWays) {
      const size_t count = std::min(kWays, forest.trees.size() - first);
      std::array<int32_t, kWays> at;
      for (size_t i = 0; i < kWays; ++i) at[i] = forest.trees[first + std::min(i, count - 1)].node;
      for (int32_t all_leaves = 0; all_leaves >= 0;) {
        all_leaves = -1;
        HB_UNROLL for (size_t i = 0; i < kWays; ++i) {
          const BinnedNode& node = nodes[at[i]];
          const bool goes_right = node.rule.goes_right(bins[node.rule.feature], forest.sets.data());
          const int32_t child = node.left + goes_right * (node.right - node.left);
          at[i] = std::max(at[i], child);  // children come after their parent, and a leaf's are negative
          all_leaves &= child;
        }
      }
      for (size_t i = 0; i < count; ++i) {
        double* own = margins + forest.trees[first + i].output * stride;
        const double* values = forest.leaf_size == 1 ? &nodes[at[i]].value : &forest.values[at[i] * forest.leaf_size];
        for (size_t k = 0; k < forest.leaf_size; ++k) own[k * stride] += values[k];
      }
    }
  }

  const CompiledForest& forest_;
  Batch batch_;                           // of the features that the trees use
  std::vector<Bin> absent_bins_;          // a row's, for the value that sparse tables leave out
  std::vector<int32_t> first_of_column_;  // the first of those features that each column holds, or -1
  std::vector<Bin> bins_;                 // a row after another
};

}  // namespace histboost
