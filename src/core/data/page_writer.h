#pragma once

#include <vector>

#include "core/base/context.h"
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
  virtual void read(const Column& column, uint8_t* out) const;

  // Appends the rows that are not in the column's default bin, in order, numbering them from `first_row`.
  virtual void read(const Column& column, size_t first_row, std::vector<SparseEntry>& out) const;

 private:
  size_t rows_;
};

// Writes batches of bins into pages, which start at fixed rows however the batches break.
class PageWriter {
 public:
  // Only pages that will not be kept as a matrix may be shorter than the layout's.
  PageWriter(Context& context, const Layout& layout, size_t rows, PageStore& store, size_t page_rows = kMostPageRows);

  Simd simd() const { return context_.simd(); }

  // The most rows that the next call to add() may bring. Throws if all the rows that were promised have come.
  size_t room() const;
  void add(const BinReader& bins);

  // Throws unless all the promised rows have come.
  void finish() const;

 private:
  void close_page();
  template <class Cell>
  void write_dense(const BinReader& bins, const Column& column);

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
