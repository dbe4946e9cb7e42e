#include "core/gpu/device_matrix.cuh"

namespace histboost::gpu {
namespace {

struct ByteBins {
  MatrixView matrix;
  __device__ uint32_t operator()(uint32_t column, uint32_t row) const { return matrix.byte_bin(column, row); }
};

void make_tiles(const Stream& stream, const MatrixView& matrix) {
  fill_tiles(stream, const_cast<uint32_t*>(matrix.tiles), matrix.rows, matrix.byte_columns, ByteBins{matrix});
}

}  // namespace

DeviceMatrix::DeviceMatrix(Device& device, const BinnedMatrix& matrix, bool with_tiles)
    : device_(device), matrix_(matrix), with_tiles_(with_tiles), columns_(device.upload(layout().columns())) {
  common_.byte_columns = static_cast<uint32_t>(layout().columns(Storage::bytes).size());
  common_.dense_columns = common_.byte_columns + static_cast<uint32_t>(layout().columns(Storage::words).size());
  common_.all_columns = static_cast<uint32_t>(layout().columns().size());
  common_.columns = columns_.data();
  common_.page_bytes = Page::dense_bytes(layout(), layout().page_rows());
  common_.page_shift = __builtin_ctzll(layout().page_rows());
  common_.stride = static_cast<uint32_t>(Page::stride(layout().page_rows()));
  if (common_.all_columns > common_.dense_columns) sparse_ = SparseRows(device.context, matrix);

  // A fifth of what is free is left for evaluation sets and for the search's scratch.
  const size_t room = std::min(device.placement.page_bytes, device.stream.free_bytes() / 5 * 4);
  const size_t buffer_bytes = std::min(room / 8, size_t{256} << 20);
  const size_t pages = matrix.pages.size();
  add_slab(0, offsets(0, pages).end <= room ? pages : end_within(0, room - 2 * buffer_bytes));
  while (slabs_.back().end_page < pages)
    add_slab(slabs_.back().end_page, end_within(slabs_.back().end_page, buffer_bytes));

  std::array<size_t, 3> sizes{};
  for (size_t slab = 0; slab < slabs(); ++slab) {
    size_t& size = sizes[&buffer_of(slab) - buffers_.data()];
    size = std::max(size, offsets(slabs_[slab].first_page, slabs_[slab].end_page).end);
  }
  for (size_t i = 0; i < buffers_.size(); ++i) buffers_[i].bytes = DeviceArray<uint8_t>(sizes[i]);
  for (size_t p = slabs_[0].end_page; !matrix.file && p < pages; ++p)
    pinned_.emplace_back(matrix.pages[p].dense_block());

  load(0);
  device.stream.wait_for(buffers_[0].filled);
  if (with_tiles) make_tiles(device.stream, slabs_[0].view);
}

DeviceMatrix::~DeviceMatrix() { device_.uploader.stream().drain(); }

DeviceMatrix::Offsets DeviceMatrix::offsets(size_t first_page, size_t end_page) const {
  const Page& last = matrix_.pages[end_page - 1];
  const size_t first_row = matrix_.pages[first_page].first_row();
  const size_t rows = last.first_row() + last.rows() - first_row;
  const bool is_sparse = common_.all_columns > common_.dense_columns;
  Offsets at{};
  at.tiles = round_up((end_page - 1 - first_page) * common_.page_bytes + last.dense_block().size(), 256);
  at.starts = at.tiles + (with_tiles_ ? rows * common_.tile_count() * kTileColumns : 0);
  at.slots = at.starts + (is_sparse ? (rows + 1) * sizeof(uint64_t) : 0);
  at.end = at.slots +
           (is_sparse ? (sparse_.starts()[first_row + rows] - sparse_.starts()[first_row]) * sizeof(uint32_t) : 0);
  return at;
}

// The end of the longest slab from this page that fits, and of one page if none does.
size_t DeviceMatrix::end_within(size_t first_page, size_t bytes) const {
  size_t end = first_page + 1;
  while (end < matrix_.pages.size() && offsets(first_page, end + 1).end <= bytes) ++end;
  return end;
}

void DeviceMatrix::add_slab(size_t first_page, size_t end_page) {
  const Page& last = matrix_.pages[end_page - 1];
  MatrixView view = common_;
  view.first_row = matrix_.pages[first_page].first_row();
  view.rows = static_cast<uint32_t>(last.first_row() + last.rows() - view.first_row);
  view.last_page = static_cast<uint32_t>(end_page - 1 - first_page);
  view.last_stride = static_cast<uint32_t>(Page::stride(last.rows()));
  slabs_.push_back({first_page, end_page, view});
}

void DeviceMatrix::load(size_t index) {
  Slab& slab = slabs_[index];
  SlabBuffer& buffer = buffer_of(index);
  Uploader& uploader = device_.uploader;
  const Offsets at = offsets(slab.first_page, slab.end_page);
  uint8_t* bytes = buffer.bytes.data();
  auto* starts = reinterpret_cast<uint64_t*>(bytes + at.starts);
  auto* slots = reinterpret_cast<uint32_t*>(bytes + at.slots);
  MatrixView& view = slab.view;
  view.dense = bytes;
  view.tiles = reinterpret_cast<const uint32_t*>(bytes + at.tiles);
  view.starts = starts;
  view.slots = slots;

  uploader.stream().wait_for(buffer.released);
  for (size_t p = slab.first_page; p < slab.end_page; ++p, bytes += view.page_bytes) {
    const PageLease page(matrix_, p);
    const Span<const uint8_t> block = page->dense_block();
    if (index > 0 && !pinned_.empty() && pinned_[p - slabs_[0].end_page].holds()) {
      uploader.stream().copy(bytes, block.data(), block.size());
    } else {
      uploader.copy(bytes, block);
    }
  }
  if (at.end > at.starts) {
    const Span<const uint64_t> own_starts(sparse_.starts() + view.first_row, view.rows + size_t{1});
    view.first_entry = own_starts[0];
    uploader.copy(starts, own_starts);
    uploader.copy(slots, {sparse_.slots() + own_starts[0], own_starts[view.rows] - own_starts[0]});
    sparse_.release();
  }
  uploader.stream().record(buffer.filled);
}

void DeviceMatrix::for_each_slab(bool with_tiles, const std::function<void(size_t, const MatrixView&)>& visit) {
  visit(0, slabs_[0].view);
  for (size_t slab = 1; slab < slabs(); ++slab) {
    // Keeps the host within two slabs of the device, where an interrupt can still take effect.
    buffer_of(slab).filled.wait();
    device_.context.checkpoint();
    load(slab);
    device_.stream.wait_for(buffer_of(slab).filled);
    if (with_tiles) make_tiles(device_.stream, slabs_[slab].view);
    visit(slab, slabs_[slab].view);
    device_.stream.record(buffer_of(slab).released);
  }
}

}  // namespace histboost::gpu
