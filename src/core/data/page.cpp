#include "core/data/page.h"

#include "core/base/error.h"

namespace histboost {
namespace {

Storage storage_of(const FeatureCuts& cuts) {
  if (cuts.usual()) return Storage::sparse;
  return cuts.bins() <= kMostByteBins ? Storage::bytes : Storage::words;
}

template <class Cell>
Cell highest(const Cell* cells, size_t count) {
  Cell top = 0;
#pragma omp simd reduction(max : top)
  for (size_t i = 0; i < count; ++i) top = larger(top, cells[i]);
  return top;
}

bool entries_are_valid(Span<const SparseEntry> entries, size_t rows, Bin bins) {
  size_t next_row = 0;
  for (const SparseEntry& entry : entries) {
    if (entry.row < next_row || entry.bin > bins) return false;
    next_row = size_t{entry.row} + 1;
  }
  return next_row <= rows;
}

}  // namespace

Layout::Layout(const Cuts& cuts) : positions_(cuts.size()) {
  columns_.reserve(cuts.size());
  for (const Storage storage : {Storage::bytes, Storage::words, Storage::sparse}) {
    for (size_t f = 0; f < cuts.size(); ++f) {
      if (storage_of(cuts[f]) != storage) continue;
      positions_[f] = static_cast<uint32_t>(columns_.size());
      columns_.push_back({static_cast<int32_t>(f), static_cast<uint32_t>(columns_.size() - starts_.back()),
                          static_cast<uint32_t>(slots_), static_cast<Bin>(cuts[f].bins()), cuts[f].default_bin(),
                          storage, cuts[f].categorical()});
      slots_ += cuts[f].bins() + 1;
    }
    starts_.push_back(columns_.size());
  }
  if (slots_ > INT32_MAX) fail("The columns have ", slots_, " bins in all, which is too many. Lower `max_bin`.");
}

Span<const Column> Layout::columns(Storage storage) const {
  const auto i = static_cast<size_t>(storage);
  return columns().subspan(starts_[i], starts_[i + 1] - starts_[i]);
}

size_t Layout::page_rows() const {
  constexpr size_t kPageBytes = size_t{32} << 20;
  const size_t row_bytes = columns(Storage::bytes).size() + 2 * columns(Storage::words).size();
  size_t rows = kMostPageRows;
  while (rows > 4096 && rows * row_bytes > kPageBytes) rows /= 2;
  return rows;
}

bool Page::has_missing(const Column& column) const {
  if (column.storage == Storage::bytes) return std::memchr(cells<uint8_t>(column), kMissingBin, rows_) != nullptr;
  if (column.storage == Storage::words)
    return std::count(cells<Bin>(column), cells<Bin>(column) + rows_, kMissingBin) > 0;
  const Span<const SparseEntry> stored = entries(column);
  if (column.default_bin == kMissingBin) return stored.size() < rows_;
  return std::any_of(stored.begin(), stored.end(), [](SparseEntry entry) { return entry.bin == kMissingBin; });
}

bool Page::is_valid(const Layout& layout) const {
  if (dense_.size() != dense_bytes(layout, rows_) || sparse_.size() < (sparse_columns_ + 1) * sizeof(uint32_t)) {
    return false;
  }
  const auto* starts = reinterpret_cast<const uint32_t*>(sparse_.data());
  if (!std::is_sorted(starts, starts + sparse_columns_ + 1) || starts[0] != 0 ||
      starts[sparse_columns_] != entry_count()) {
    return false;
  }
  return std::all_of(layout.columns().begin(), layout.columns().end(), [&](const Column& column) {
    if (column.storage == Storage::sparse) return entries_are_valid(entries(column), rows_, column.bins);
    if (column.storage == Storage::words) return highest(cells<uint16_t>(column), rows_) <= column.bins;
    return column.bins == kMostByteBins || highest(cells<uint8_t>(column), rows_) <= column.bins;
  });
}

}  // namespace histboost
