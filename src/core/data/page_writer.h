#pragma once

#include "core/data/batch.h"
#include "core/data/page_store.h"

namespace histboost {

// The bins of some consecutive rows, a column at a time. Threads read different columns at once.
class BinReader {
 public:
  explicit BinReader(size_t rows) : rows_(rows) {}
  virtual ~BinReader() = default;

  size_t rows() const { return rows_; }

  // A bin for every row.
  virtual void read(const Column& column, Bin* out) const = 0;

  virtual void read(const Column& column, uint8_t* out) const {
    const Buffer<Bin> bins(rows_);
    read(column, bins.data());
    std::copy(bins.begin(), bins.end(), out);
  }

  // Appends the rows that are not in the column's default bin, in order, numbering them from `first_row`.
  virtual void read(const Column& column, size_t first_row, std::vector<SparseEntry>& out) const {
    const Buffer<Bin> bins(rows_);
    read(column, bins.data());
    for (size_t row = 0; row < rows_; ++row) {
      if (bins[row] != column.default_bin) out.push_back({static_cast<PageRow>(first_row + row), bins[row]});
    }
  }

 private:
  size_t rows_;
};

// Writes batches of bins into pages, which start at fixed rows however the batches break.
class PageWriter {
 public:
  // Only pages that will not be kept as a matrix may be shorter than the layout's.
  PageWriter(Context& context, const Layout& layout, size_t rows, PageStore& store, size_t page_rows = kMostPageRows)
      : context_(context),
        layout_(layout),
        store_(store),
        rows_(rows),
        page_rows_(std::min({layout.page_rows(), rows, page_rows})),
        entries_(layout.columns(Storage::sparse).size()) {}

  Simd simd() const { return context_.simd(); }

  // The most rows that the next call to add() may bring. Throws if all the rows that were promised have come.
  size_t room() const {
    if (page_rows_ == 0) fail("The data has changed: it had ", rows_, " rows, and now has more.");
    return page_rows_ - filled_;
  }

  void add(const BinReader& bins) {
    if (filled_ == 0) dense_ = store_.allocate(Page::dense_bytes(layout_, page_rows_));
    for_each_feature(context_, layout_.columns().size(), bins.rows(), [&](size_t position) {
      const Column& column = layout_.columns()[position];
      if (column.storage == Storage::bytes) write_dense<uint8_t>(bins, column);
      if (column.storage == Storage::words) write_dense<uint16_t>(bins, column);
      if (column.storage == Storage::sparse) bins.read(column, filled_, entries_[column.index]);
    });
    filled_ += bins.rows();
    if (filled_ == page_rows_) close_page();
  }

  // Throws unless all the promised rows have come.
  void finish() const {
    if (page_rows_ > 0) fail("The data has changed: it had ", rows_, " rows, and now has ", first_row_ + filled_, ".");
  }

 private:
  void close_page() {
    size_t count = 0;
    for (const auto& column : entries_) count += column.size();
    if (count > UINT32_MAX) fail("More than ", UINT32_MAX, " sparse entries lie within ", page_rows_, " rows.");
    const Span<uint8_t> sparse =
        store_.allocate((entries_.size() + 1) * sizeof(uint32_t) + count * sizeof(SparseEntry));
    auto* starts = reinterpret_cast<uint32_t*>(sparse.data());
    auto* all = reinterpret_cast<SparseEntry*>(starts + entries_.size() + 1);
    starts[0] = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
      starts[i + 1] = static_cast<uint32_t>(std::copy(entries_[i].begin(), entries_[i].end(), all + starts[i]) - all);
      entries_[i].clear();
    }
    store_.keep({layout_, first_row_, page_rows_, dense_, sparse});
    first_row_ += page_rows_;
    page_rows_ = std::min(page_rows_, rows_ - first_row_);
    filled_ = 0;
  }

  template <class Cell>
  void write_dense(const BinReader& bins, const Column& column) {
    const size_t offset = Page::offset(layout_.columns(Storage::bytes).size(), page_rows_, column);
    auto* cells = reinterpret_cast<Cell*>(dense_.data() + offset);
    if (filled_ == 0) std::fill(cells + page_rows_, cells + Page::stride(page_rows_), Cell{0});
    bins.read(column, cells + filled_);
  }

  Context& context_;
  const Layout& layout_;
  PageStore& store_;
  size_t rows_;

  // The open page.
  size_t first_row_ = 0;
  size_t page_rows_;
  size_t filled_ = 0;
  Span<uint8_t> dense_;
  std::vector<std::vector<SparseEntry>> entries_;
};

}  // namespace histboost
