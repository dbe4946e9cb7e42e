#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/base/context.h"
#include "core/data/batch.h"

namespace histboost {

// Some cells of one feature, in row order, as doubles with NaN for missing. Rows count from the start of the batch.
struct Cells {
  const double* values = nullptr;
  size_t count = 0;
  const int32_t* rows = nullptr;  // null when the rows are consecutive...
  size_t first_row = 0;           // ...from this one

  size_t row(size_t i) const { return rows != nullptr ? rows[i] : first_row + i; }
};

// Rows [begin, end) of a batch, readable a feature at a time from any thread, whatever holds them.
class Window {
 public:
  Window(const Batch& batch, size_t begin, size_t end);

  const Batch& batch() const { return batch_; }
  size_t begin() const { return begin_; }
  size_t rows() const { return end_ - begin_; }
  bool is_sparse() const { return std::holds_alternative<SparseLines>(batch_.table.cells); }
  double absent_value() const { return batch_.absent_value(); }

 private:
  friend class CellReader;

  void regroup_by_column(const SparseLines& by_row);

  const Batch& batch_;
  size_t begin_;
  size_t end_;
  std::vector<int32_t> starts_;
  std::vector<int32_t> rows_;
  std::vector<double> values_;
};

// Covers a batch with windows: one, unless its rows have to be regrouped by column, which takes a copy.
void for_each_window(const Batch& batch, const std::function<void(const Window&)>& visit);

// Calls body(feature) on all threads, for work in proportion to `rows`.
template <class Body>
void for_each_feature(Context& context, size_t features, size_t rows, const Body& body) {
  context.parallel_blocks(features, std::max(32768 / (rows + 1), features / 512) + 1,
                          [&](size_t begin, size_t end, int) {
                            for (size_t feature = begin; feature < end; ++feature) body(feature);
                          });
}

// Reads one feature of a window in pieces that fit the first-level cache. Plain doubles are lent, not copied.
class CellReader {
 public:
  static constexpr size_t kPiece = 1024;

  CellReader(const Window& window, size_t feature);

  size_t left() const { return end_ - position_; }

  // Gives the next piece, valid until the next call, or returns false after the last.
  bool next(Cells& cells);

 private:
  template <class Value>
  const double* convert(const Value* values, size_t count);

  const FeatureSource& source_;
  double missing_;
  DenseColumn column_;
  const int32_t* rows_ = nullptr;
  size_t position_ = 0;
  size_t end_ = 0;
  std::array<double, kPiece> piece_;
};

}  // namespace histboost
