#pragma once

#include "core/predict/packed_forest.h"

namespace histboost {

// Predicts a few rows one at a time, for which binning a page and filling a block of rows would take longer than the
// trees do.
class RowWalker {
 public:
  // Whether a table has few enough rows. Of a sparse one only the entries are read, where a page has every column.
  static bool suits(const Table& table) {
    return table.rows <= (std::holds_alternative<SparseLines>(table.cells) ? 48 : 6);
  }

  // It borrows the forest in both its forms. `batch` says where tables keep the model's features, and how to read them.
  RowWalker(const CompiledForest& forest, const PackedForest& packed, const Batch& batch)
      : forest_(forest), packed_(packed), batch_(forest.narrow(batch)), first_of_column_(batch.table.columns, -1) {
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
    if (trees.data() != plan_.trees.data() || trees.size() != plan_.trees.size()) plan_ = packed_.plan_for(trees);
    packed_.add_trees(plan_, bins_, rows, margins);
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

  const CompiledForest& forest_;
  const PackedForest& packed_;
  Batch batch_;                           // of the features that the trees use
  std::vector<Bin> absent_bins_;          // a row's, for the value that sparse tables leave out
  std::vector<int32_t> first_of_column_;  // the first of those features that each column holds, or -1
  std::vector<Bin> bins_;                 // a row after another
  PackedForest::Plan plan_;
};

}  // namespace histboost
