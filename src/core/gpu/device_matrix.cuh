#pragma once

#include <deque>

#include "core/data/sparse_rows.h"
#include "core/gpu/device.cuh"
#include "core/gpu/matrix_view.cuh"

namespace histboost::gpu {

// Lays some columns out in tiles, by row. bin_of(column, row) gives a bin that fits in a byte.
template <class BinOf>
void fill_tiles(const Stream& stream, uint32_t* quads, uint32_t rows, uint32_t columns, BinOf bin_of) {
  stream.for_each(divide_up(columns, kTileColumns) * rows * kTileQuads, [=] __device__(size_t i) {
    const auto first = static_cast<uint32_t>(i / kTileQuads / rows * kTileColumns + i % kTileQuads * 4);
    const auto row = static_cast<uint32_t>(i / kTileQuads % rows);
    uint32_t quad = 0;
    for (uint32_t k = 0; k < 4 && first + k < columns; ++k) quad |= bin_of(first + k, row) << (8 * k);
    quads[i] = quad;
  });
}

// A binned matrix on the device, as slabs of consecutive pages.
//
// A matrix that fits is one slab, which stays. Otherwise the first slab is as much as fits beside two spare buffers,
// and the others come through those in turn, each being copied while the one before it is worked on.
class DeviceMatrix {
 public:
  // Takes what memory is free, so it should be made after the other things that the work needs.
  DeviceMatrix(Device& device, const BinnedMatrix& matrix, bool with_tiles);
  ~DeviceMatrix();

  const Layout& layout() const { return matrix_.layout(); }
  size_t slabs() const { return slabs_.size(); }

  // A slab's rows and columns. Unless it is the first, its bins may be read only within for_each_slab().
  const MatrixView& shape(size_t slab) const { return slabs_[slab].view; }

  // `visit(slab, view)` queues work on the device's stream.
  void for_each_slab(bool with_tiles, const std::function<void(size_t, const MatrixView&)>& visit);

 private:
  struct Slab {
    size_t first_page;
    size_t end_page;
    MatrixView view;
  };

  struct SlabBuffer {
    DeviceArray<uint8_t> bytes;
    Event filled;
    Event released;
  };

  // Where each part of a slab starts in a buffer. The dense blocks are first.
  struct Offsets {
    size_t tiles;
    size_t starts;
    size_t slots;
    size_t end;
  };

  Offsets offsets(size_t first_page, size_t end_page) const;
  size_t end_within(size_t first_page, size_t bytes) const;
  void add_slab(size_t first_page, size_t end_page);
  SlabBuffer& buffer_of(size_t slab) { return buffers_[slab == 0 ? 0 : 1 + slab % 2]; }
  void load(size_t slab);

  Device& device_;
  const BinnedMatrix& matrix_;
  bool with_tiles_;
  MatrixView common_{};
  DeviceArray<Column> columns_;
  SparseRows sparse_;
  std::vector<Slab> slabs_;
  std::array<SlabBuffer, 3> buffers_;
  std::deque<Pinning> pinned_;  // the dense blocks of the pages that come and go, if they are in memory
};

}  // namespace histboost::gpu
