#pragma once

#include <algorithm>

#include "core/base/math.h"
#include "core/data/cuts.h"

namespace histboost {

// A row's number within its page.
using PageRow = uint16_t;
constexpr size_t kMostPageRows = 65536;

enum class Storage : uint8_t { bytes, words, sparse };

// Where one feature's bins are in a page, and its sums in a histogram. A *slot* is a bin's index among all features'.
struct Column {
  int32_t feature;
  uint32_t index;       // among the columns with the same storage
  uint32_t first_slot;  // a histogram has a slot for each of the feature's bins, from the missing bin on
  Bin bins;             // not counting the missing bin
  Bin default_bin;      // of the rows that a sparse column leaves out
  Storage storage;
  bool categorical;

  HB_HD size_t slots() const { return size_t{bins} + 1; }
};

// How each feature is stored: as a byte a row, as a 16-bit word a row, or as sparse entries. Pages with the same cuts
// share one.
class Layout {
 public:
  explicit Layout(const Cuts& cuts);

  // Bytes, then words, then sparse columns, each in the order of their features. Slots follow this order too.
  Span<const Column> columns() const { return columns_; }
  Span<const Column> columns(Storage storage) const;
  Span<const uint32_t> positions() const { return positions_; }
  size_t position_of(size_t feature) const { return positions_[feature]; }
  const Column& column_of(size_t feature) const { return columns_[positions_[feature]]; }
  size_t slots() const { return slots_; }

  // The rows in a full page: a power of two, and the most that keep a page to a size worth moving at once.
  size_t page_rows() const;

 private:
  std::vector<Column> columns_;
  std::vector<uint32_t> positions_;
  std::vector<size_t> starts_{0};  // of each storage's columns
  size_t slots_ = 0;
};

struct SparseEntry {
  PageRow row;
  Bin bin;
};

// The bins of consecutive rows, by column, as a view of two blocks of bytes:
//
//   dense    the byte columns and then the word columns, each padded with zeros to stride() cells
//   sparse   where each sparse column's entries start (uint32, and one more for the end), and then the entries
//
// Three rows, with byte columns a and b, a word column c, and sparse columns d and e. stride(3) is 4.
//
//   dense    | a0 a1 a2 0 | b0 b1 b2 0 | c0    c1    c2    0    |
//   at byte  0            4            8                        16
//   sparse   | 0  2  3 | (row 0, d0) (row 2, d2) | (row 1, e1) |     the other rows are in the default bins
//              starts    entries(d)                entries(e)
class Page {
 public:
  Page(const Layout& layout, size_t first_row, size_t rows, Span<const uint8_t> dense, Span<const uint8_t> sparse)
      : first_row_(first_row),
        rows_(rows),
        dense_(dense),
        sparse_(sparse),
        byte_columns_(layout.columns(Storage::bytes).size()),
        sparse_columns_(layout.columns(Storage::sparse).size()) {}

  // Even, to align the words; and never a large power of two, which would put all of a row in one cache set.
  static size_t stride(size_t rows) { return round_up(rows, 2) + (rows % 1024 == 0 ? 64 : 0); }

  static size_t dense_bytes(const Layout& layout, size_t rows) {
    return stride(rows) * (layout.columns(Storage::bytes).size() + 2 * layout.columns(Storage::words).size());
  }

  // Where a dense column starts in the dense block.
  static size_t offset(size_t byte_columns, size_t rows, const Column& column) {
    return stride(rows) * (column.storage == Storage::bytes ? column.index : byte_columns + 2 * size_t{column.index});
  }

  size_t first_row() const { return first_row_; }
  size_t rows() const { return rows_; }
  Span<const uint8_t> dense_block() const { return dense_; }
  Span<const uint8_t> sparse_block() const { return sparse_; }

  // `Cell` is uint8_t or uint16_t, as the column's storage says.
  template <class Cell>
  const Cell* cells(const Column& column) const {
    return reinterpret_cast<const Cell*>(dense_.data() + offset(byte_columns_, rows_, column));
  }

  Bin dense_bin(const Column& column, size_t row) const {
    return column.storage == Storage::bytes ? cells<uint8_t>(column)[row] : cells<uint16_t>(column)[row];
  }

  // In row order.
  Span<const SparseEntry> entries(const Column& column) const {
    const auto* starts = reinterpret_cast<const uint32_t*>(sparse_.data());
    const auto* all = reinterpret_cast<const SparseEntry*>(starts + sparse_columns_ + 1);
    return {all + starts[column.index], starts[column.index + 1] - starts[column.index]};
  }

  // The first of them that is in this row or a later one.
  const SparseEntry* find_entry(const Column& column, size_t row) const {
    const Span<const SparseEntry> all = entries(column);
    return std::partition_point(all.begin(), all.end(), [row](SparseEntry entry) { return entry.row < row; });
  }

  Bin bin(const Column& column, size_t row) const {
    if (column.storage != Storage::sparse) return dense_bin(column, row);
    const SparseEntry* found = find_entry(column, row);
    return found != entries(column).end() && found->row == row ? found->bin : column.default_bin;
  }

  size_t entry_count() const { return sparse_.size() / sizeof(SparseEntry) - sparse_columns_ - 1; }

  bool has_missing(const Column& column) const;

  // Whether every size, row and bin is in range. For pages that come back from R or from a file.
  bool is_valid(const Layout& layout) const;

 private:
  size_t first_row_;
  size_t rows_;
  Span<const uint8_t> dense_;
  Span<const uint8_t> sparse_;
  size_t byte_columns_;
  size_t sparse_columns_;
};

}  // namespace histboost
