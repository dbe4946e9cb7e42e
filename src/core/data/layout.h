#pragma once

#include <cstdint>
#include <vector>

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
};

// The slots that one or more neighbouring columns cover.
inline size_t count_slots(Span<const Column> columns) {
  const Column& last = columns[columns.size() - 1];
  return size_t{last.first_slot} + last.bins + 1 - columns[0].first_slot;
}

// How each feature is stored: as a byte a row, as a 16-bit word a row, or as sparse entries. Pages with the same cuts
// share one.
class Layout {
 public:
  explicit Layout(const Cuts& cuts);

  // Bytes, then words, then sparse columns, each in the order of their features. Slots follow this order too.
  Span<const Column> columns() const { return columns_; }
  Span<const Column> columns(Storage storage) const;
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

}  // namespace histboost
