#include "core/base/buffer.h"
#include "core/data/sparse_rows.h"
#include "core/gpu/device_matrix.cuh"

namespace histboost::gpu {
namespace {

// Copies a page's columns to their places in the whole matrix's columns.
template <class Cell>
void place_columns(const Stream& stream, const Cell* page_cells, const Page& page, size_t columns, Cell* cells,
                   size_t stride) {
  const auto rows = static_cast<uint32_t>(page.rows());
  const size_t page_stride = Page::stride(rows);
  Cell* first = cells + page.first_row();
  stream.for_each(columns * rows, [=] __device__(size_t i) {
    first[i / rows * stride + i % rows] = page_cells[i / rows * page_stride + i % rows];
  });
}

}  // namespace

DeviceMatrix::DeviceMatrix(Context& context, const Stream& stream, const BinnedMatrix& matrix)
    : layout_(matrix.layout()), columns_(stream.upload(layout_.columns())) {
  view_.rows = static_cast<uint32_t>(matrix.rows());
  view_.byte_columns = static_cast<uint32_t>(layout_.columns(Storage::bytes).size());
  view_.dense_columns = view_.byte_columns + static_cast<uint32_t>(layout_.columns(Storage::words).size());
  view_.all_columns = static_cast<uint32_t>(layout_.columns().size());
  view_.columns = columns_.data();
  if (view_.dense_columns > 0) upload_dense(context, stream, matrix.pages);
  if (view_.all_columns > view_.dense_columns) upload_sparse(context, stream, matrix.pages);
}

void DeviceMatrix::upload_dense(Context& context, const Stream& stream, Span<const Page> pages) {
  const size_t byte_columns = view_.byte_columns;
  const size_t word_columns = view_.dense_columns - byte_columns;
  view_.stride = round_up(view_.rows, 128);
  dense_ = DeviceArray<uint8_t>(view_.stride * (byte_columns + 2 * word_columns));
  auto* words = reinterpret_cast<uint16_t*>(dense_.data() + view_.stride * byte_columns);
  view_.bytes = dense_.data();
  view_.words = words;

  const DeviceArray<uint8_t> block(pages[0].dense_block().size() + 128 * view_.dense_columns);  // padding may differ
  for (const Page& page : pages) {
    context.checkpoint();
    stream.copy(block.data(), page.dense_block().data(), page.dense_block().size());
    const auto* page_words = reinterpret_cast<const uint16_t*>(block.data() + Page::stride(page.rows()) * byte_columns);
    place_columns(stream, block.data(), page, byte_columns, dense_.data(), view_.stride);
    place_columns(stream, page_words, page, word_columns, words, view_.stride);
  }
  stream.wait();
}

void DeviceMatrix::upload_sparse(Context& context, const Stream& stream, Span<const Page> pages) {
  const Buffer<uint64_t> starts(view_.rows + size_t{1});
  const Buffer<uint32_t> slots(count_entries(pages));
  regroup_by_row(context, layout_, pages, starts.data(), slots.data());
  starts_ = stream.upload<uint64_t>(starts);
  slots_ = stream.upload<uint32_t>(slots);
  view_.starts = starts_.data();
  view_.slots = slots_.data();
}

}  // namespace histboost::gpu
