#include "core/data/page_writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"

namespace histboost {
namespace {

// Calls emit(row, bin) for each cell that a sparse window stores, with rows counted from the window's start.
template <class Emit>
void for_each_stored(const Window& window, size_t feature, const FeatureCuts& cuts, const Emit& emit) {
  std::array<Bin, CellReader::kPiece> bins;
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells);) {
    cuts.bin({cells.values, cells.count}, bins.data());
    for (size_t i = 0; i < cells.count; ++i) emit(cells.rows[i] - window.begin(), bins[i]);
  }
}

// Writes the bin of every row in the window.
template <class Cell>
void bin_all(const Window& window, size_t feature, const FeatureCuts& cuts, Cell* out) {
  if (window.is_sparse()) {
    std::fill_n(out, window.rows(), static_cast<Cell>(cuts.bin(window.absent_value())));
    for_each_stored(window, feature, cuts, [&](size_t row, Bin bin) { out[row] = static_cast<Cell>(bin); });
    return;
  }
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells); out += cells.count) cuts.bin({cells.values, cells.count}, out);
}

}  // namespace

PageWriter::PageWriter(Context& context, std::shared_ptr<const Binning> binning, size_t rows, PageStore& store)
    : context_(context),
      store_(store),
      matrix_{std::move(binning), {}},
      rows_(rows),
      entries_(matrix_.layout().columns(Storage::sparse).size()) {}

void PageWriter::add(const Batch& batch, size_t begin, size_t end) {
  const Span<const Column> columns = matrix_.layout().columns();
  while (begin < end) {
    if (filled_ == 0) open_page();
    const Window window(batch, begin, std::min(end, begin + page_rows_ - filled_));
    const size_t columns_a_task = std::max(divide_up(32768, window.rows()), columns.size() / 512);
    context_.parallel_blocks(columns.size(), columns_a_task, [&](size_t first, size_t last, int) {
      for (const Column& column : columns.subspan(first, last - first)) {
        if (column.storage == Storage::bytes) write_dense<uint8_t>(window, column);
        if (column.storage == Storage::words) write_dense<uint16_t>(window, column);
        if (column.storage == Storage::sparse) write_sparse(window, column);
      }
    });
    begin += window.rows();
    filled_ += window.rows();
    if (filled_ == page_rows_) close_page();
  }
}

BinnedMatrix PageWriter::finish() {
  if (matrix_.rows() != rows_) fail("The data ended after ", matrix_.rows() + filled_, " of its ", rows_, " rows.");
  return std::move(matrix_);
}

void PageWriter::open_page() {
  page_rows_ = std::min(matrix_.layout().page_rows(), rows_ - matrix_.rows());
  if (page_rows_ == 0) fail("The data went on past its ", rows_, " rows.");
  dense_ = store_.allocate(Page::dense_bytes(matrix_.layout(), page_rows_));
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
  matrix_.pages.emplace_back(matrix_.layout(), matrix_.rows(), page_rows_, dense_, sparse);
  filled_ = 0;
}

template <class Cell>
void PageWriter::write_dense(const Window& window, const Column& column) {
  const size_t offset = Page::offset(matrix_.layout().columns(Storage::bytes).size(), page_rows_, column);
  auto* cells = reinterpret_cast<Cell*>(dense_.data() + offset);
  if (filled_ == 0) std::fill(cells + page_rows_, cells + Page::stride(page_rows_), Cell{0});
  bin_all(window, column.feature, matrix_.cuts()[column.feature], cells + filled_);
}

void PageWriter::write_sparse(const Window& window, const Column& column) {
  const FeatureCuts& cuts = matrix_.cuts()[column.feature];
  const auto keep = [&, &entries = entries_[column.index]](size_t row, Bin bin) {
    if (bin != column.default_bin) entries.push_back({static_cast<PageRow>(filled_ + row), bin});
  };
  if (window.is_sparse() && cuts.bin(window.absent_value()) == column.default_bin) {
    for_each_stored(window, column.feature, cuts, keep);
    return;
  }
  const Buffer<Bin> bins(window.rows());
  bin_all(window, column.feature, cuts, bins.data());
  for (size_t row = 0; row < window.rows(); ++row) keep(row, bins[row]);
}

BinnedMatrix bin_source(Context& context, BatchSource& source, size_t rows, std::shared_ptr<const Binning> binning,
                        PageStore& store) {
  PageWriter writer(context, std::move(binning), rows, store);
  source.reset();
  while (const Batch* batch = source.next()) writer.add(*batch, 0, batch->table.rows);
  return writer.finish();
}

}  // namespace histboost
