#include "core/data/page_writer.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/data/window.h"

namespace histboost {

void BinReader::read(const Column& column, uint8_t* out) const {
  const Buffer<Bin> bins(rows_);
  read(column, bins.data());
  std::copy(bins.begin(), bins.end(), out);
}

void BinReader::read(const Column& column, size_t first_row, std::vector<SparseEntry>& out) const {
  const Buffer<Bin> bins(rows_);
  read(column, bins.data());
  for (size_t row = 0; row < rows_; ++row) {
    if (bins[row] != column.default_bin) out.push_back({static_cast<PageRow>(first_row + row), bins[row]});
  }
}

PageWriter::PageWriter(Context& context, const Layout& layout, size_t rows, PageStore& store, size_t page_rows)
    : context_(context),
      layout_(layout),
      store_(store),
      rows_(rows),
      page_rows_(std::min({layout.page_rows(), rows, page_rows})),
      entries_(layout.columns(Storage::sparse).size()) {}

size_t PageWriter::room() const {
  if (page_rows_ == 0) fail("The data has changed: it had ", rows_, " rows, and now has more.");
  return page_rows_ - filled_;
}

void PageWriter::add(const BinReader& bins) {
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

void PageWriter::finish() const {
  if (page_rows_ > 0) fail("The data has changed: it had ", rows_, " rows, and now has ", first_row_ + filled_, ".");
}

void PageWriter::close_page() {
  size_t count = 0;
  for (const auto& column : entries_) count += column.size();
  if (count > UINT32_MAX) fail("More than ", UINT32_MAX, " sparse entries lie within ", page_rows_, " rows.");
  const Span<uint8_t> sparse = store_.allocate((entries_.size() + 1) * sizeof(uint32_t) + count * sizeof(SparseEntry));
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
void PageWriter::write_dense(const BinReader& bins, const Column& column) {
  const size_t offset = Page::offset(layout_.columns(Storage::bytes).size(), page_rows_, column);
  auto* cells = reinterpret_cast<Cell*>(dense_.data() + offset);
  if (filled_ == 0) std::fill(cells + page_rows_, cells + Page::stride(page_rows_), Cell{0});
  bins.read(column, cells + filled_);
}

}  // namespace histboost
