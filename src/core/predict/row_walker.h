#pragma once

#include <numeric>

#include "core/predict/compiled_forest.h"
#include "core/predict/walk.h"

namespace histboost {

// Predicts a few rows one at a time, for which binning a page and filling a block of rows would take longer than the
// trees do.
class RowWalker {
 public:
  // Whether a table has few enough rows. Of a sparse one only the entries are read, where a page has every column.
  static bool suits(const Table& table) {
    return table.rows <= (std::holds_alternative<SparseLines>(table.cells) ? 48 : 6);
  }

  // It borrows the forest. `batch` says where tables keep the model's features, and how to read them.
  RowWalker(const CompiledForest& forest, const Batch& batch)
      : forest_(forest), batch_(forest.narrow(batch)), first_of_column_(batch.table.columns, -1) {
    for (const FeatureCuts& cuts : forest.binning().cuts) absent_bins_.push_back(cuts.default_bin());
    if (absent_bins_.empty()) absent_bins_.push_back(kMissingBin);  // a leaf's rule reads the first, to no effect
    for (size_t i = batch_.features.size(); i-- > 0;)
      first_of_column_[batch_.features[i].column] = static_cast<int32_t>(i);
  }

  // Adds some of the forest's trees, in order, to the table's margins (rows x outputs).
  void add_trees(Span<const TreeRoot> trees, const Table& table, double* margins) {
    const size_t rows = table.rows;
    batch_.table = table;
    bins_.clear();
    for (size_t row = 0; row < rows; ++row) bins_.insert(bins_.end(), absent_bins_.begin(), absent_bins_.end());
    const auto* lines = std::get_if<SparseLines>(&batch_.table.cells);
    lines != nullptr ? bin_sparse_rows(*lines) : bin_dense_rows();
    if (trees.data() != ordered_.data() || trees.size() != ordered_.size()) order_by_size(trees);
    for (size_t first = 0; first < trees.size(); first += kRunTrees) {
      const Span<const TreeRoot> run = trees.subspan(first, std::min(kRunTrees, trees.size() - first));
      for (size_t row = 0; row < rows; ++row)
        walk(run, &order_[first], &bins_[row * absent_bins_.size()], margins + row, rows);
    }
  }

 private:
  static constexpr size_t kRunTrees = 256;

  // Walks that are made together all take as long as the longest, and a blend has stumps beside deep trees. So each run
  // of trees is walked in order of their sizes' logarithms, though their leaves are added in the forest's order.
  void order_by_size(Span<const TreeRoot> trees) {
    const BinnedForest& forest = forest_.forest();
    const auto rank_of = [&](const TreeRoot& tree) {
      const size_t end = &tree == &forest.trees.back() ? forest.nodes.size() : (&tree)[1].node;
      return __builtin_clzll(end - tree.node) - 32;
    };
    ordered_ = trees;
    order_.assign(round_up(trees.size(), kWalksAtOnce), 0);
    for (size_t first = 0; first < trees.size(); first += kRunTrees) {
      const Span<const TreeRoot> run = trees.subspan(first, std::min(kRunTrees, trees.size() - first));
      std::array<size_t, 33> starts{first};
      for (const TreeRoot& tree : run) ++starts[rank_of(tree) + 1];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      for (size_t i = 0; i < run.size(); ++i) order_[starts[rank_of(run[i])]++] = static_cast<uint8_t>(i);
    }
  }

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

  // Takes one row down a run of trees.
  void walk(Span<const TreeRoot> trees, const uint8_t* order, const Bin* bins, double* margins, size_t stride) const {
    const BinnedForest& forest = forest_.forest();
    std::array<int32_t, kRunTrees> leaves;
    for (size_t first = 0; first < trees.size(); first += kWalksAtOnce) {
      std::array<int32_t, kWalksAtOnce> at;
      HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) at[i] = trees[order[first + i]].node;
      walk_to_leaves(forest, at, [bins](size_t /*walk*/, int32_t feature) { return bins[feature]; });
      HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) leaves[order[first + i]] = at[i];
    }
    for (size_t i = 0; i < trees.size(); ++i) {
      double* own = margins + trees[i].output * stride;
      for (size_t k = 0; k < forest.leaf_size; ++k) own[k * stride] += forest.value(leaves[i], k);
    }
  }

  const CompiledForest& forest_;
  Batch batch_;                           // of the features that the trees use
  std::vector<Bin> absent_bins_;          // a row's, for the value that sparse tables leave out
  std::vector<int32_t> first_of_column_;  // the first of those features that each column holds, or -1
  std::vector<Bin> bins_;                 // a row after another
  Span<const TreeRoot> ordered_;
  std::vector<uint8_t> order_;  // of those trees, by their places in their runs
};

}  // namespace histboost
