#include "core/data/batch.h"

#include <cmath>

namespace histboost {
namespace {

const SparseLines* stored_by_row(const Batch& batch) {
  const auto* sparse = std::get_if<SparseLines>(&batch.table.cells);
  return sparse != nullptr && sparse->by_row ? sparse : nullptr;
}

}  // namespace

void check_table(const Table& table) {
  const auto* sparse = std::get_if<SparseLines>(&table.cells);
  if (sparse == nullptr) return;
  const size_t lines = sparse->by_row ? table.rows : table.columns;
  const auto length = static_cast<int64_t>(sparse->by_row ? table.columns : table.rows);
  const Span<const int32_t> starts = sparse->starts;
  if (starts.size() != lines + 1 || starts[0] != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      static_cast<size_t>(starts[lines]) > std::min(sparse->indices.size(), sparse->values.size())) {
    fail("The sparse matrix is invalid: its pointers do not match its shape and entries.");
  }
  for (size_t line = 0; line < lines; ++line) {
    int32_t previous = -1;
    for (int32_t k = starts[line]; k < starts[line + 1]; ++k) {
      if (sparse->indices[k] <= previous || sparse->indices[k] >= length) {
        fail("The sparse matrix is invalid: the indices in ", sparse->by_row ? "row " : "column ", line + 1,
             " are out of order or out of range.");
      }
      previous = sparse->indices[k];
    }
  }
}

Window::Window(const Batch& batch, size_t begin, size_t end) : batch_(batch), begin_(begin), end_(end) {
  const SparseLines* by_row = stored_by_row(batch);
  if (by_row == nullptr) return;
  // A counting sort by column. Column c is counted at c + 2, so that filling from c + 1 leaves each start at c.
  starts_.assign(batch_.table.columns + 2, 0);
  for (int32_t k = by_row->starts[begin_]; k < by_row->starts[end_]; ++k) ++starts_[by_row->indices[k] + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  values_.resize(starts_.back());
  for (size_t row = begin_; row < end_; ++row) {
    for (int32_t k = by_row->starts[row]; k < by_row->starts[row + 1]; ++k) {
      const int32_t place = starts_[by_row->indices[k] + 1]++;
      rows_[place] = static_cast<int32_t>(row);
      values_[place] = by_row->values[k];
    }
  }
}

void for_each_window(const Batch& batch, const std::function<void(const Window&)>& visit) {
  const size_t rows = batch.table.rows;
  const size_t longest = stored_by_row(batch) != nullptr ? 65536 : rows;
  for (size_t begin = 0; begin < rows; begin += longest) visit(Window(batch, begin, std::min(rows, begin + longest)));
}

CellReader::CellReader(const Window& window, size_t feature)
    : source_(window.batch_.features[feature]), missing_(window.batch_.missing) {
  const auto& cells = window.batch_.table.cells;
  const int32_t column = source_.column;
  if (const auto* dense = std::get_if<std::vector<DenseColumn>>(&cells)) {
    column_ = (*dense)[column];
    position_ = window.begin_;
    end_ = window.end_;
  } else if (const auto& sparse = std::get<SparseLines>(cells); sparse.by_row) {
    column_ = window.values_.data();
    all_rows_ = window.rows_.data();
    position_ = window.starts_[column];
    end_ = window.starts_[column + 1];
  } else {
    column_ = sparse.values.data();
    all_rows_ = sparse.indices.data();
    const auto find = [&](size_t row) {
      return std::lower_bound(all_rows_ + sparse.starts[column], all_rows_ + sparse.starts[column + 1],
                              static_cast<int32_t>(row));
    };
    // Searching a short column costs more than reading it, so the table's own ends are not searched for.
    position_ = window.begin_ == 0 ? sparse.starts[column] : find(window.begin_) - all_rows_;
    end_ = window.end_ == window.batch_.table.rows ? sparse.starts[column + 1] : find(window.end_) - all_rows_;
  }
}

bool CellReader::next() {
  if (left() == 0) return false;
  count = std::min(kPiece, left());
  values = std::visit([&](const auto* column) { return convert(column + position_, count); }, column_);
  rows = all_rows_ != nullptr ? all_rows_ + position_ : nullptr;
  first_row = std::exchange(position_, position_ + count);
  return true;
}

template <class Value>
const double* CellReader::convert(const Value* from, size_t size) {
  const double missing = missing_;
  if constexpr (std::is_same_v<Value, double>) {
    if (std::isnan(missing)) return from;
    for (size_t i = 0; i < size; ++i) piece_[i] = from[i] == missing ? kNaN : from[i];
  } else if (source_.is_factor) {
    for (size_t i = 0; i < size; ++i) {
      const size_t level = static_cast<size_t>(from[i]) - 1;  // factors count from one; NA wraps far out of range
      const int32_t code = level < source_.codes.size() ? source_.codes[level] : -1;
      piece_[i] = code < 0 ? kNaN : code;
    }
  } else {
#pragma omp simd
    for (size_t i = 0; i < size; ++i) {
      const auto value = static_cast<double>(from[i]);
      const double present = from[i] == std::numeric_limits<Value>::min() ? kNaN : value;
      piece_[i] = value == missing ? kNaN : present;
    }
  }
  return piece_.data();
}

void copy_feature(const Window& window, size_t feature, double* out) {
  if (window.is_sparse()) std::fill_n(out, window.rows(), window.absent_value());
  for (CellReader cells(window, feature); cells.next();) {
    for (size_t i = 0; i < cells.count; ++i) out[cells.row(i) - window.begin()] = cells.values[i];
  }
}

}  // namespace histboost
