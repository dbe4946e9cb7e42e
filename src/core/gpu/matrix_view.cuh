#pragma once

// How kernels read a binned matrix.

#include "core/gpu/runtime.cuh"
#include "core/tree/binned_tree.h"

namespace histboost::gpu {

// The byte columns by row, 32 to a tile, so that a row's part of a tile is one sector of memory.
constexpr uint32_t kTileColumns = 32;
constexpr uint32_t kTileQuads = kTileColumns / 4;

// Consecutive pages of a binned matrix, as kernels see them. Rows count from the first of these pages, and a feature
// goes by its position in the layout, which tells its storage with no lookup.
struct MatrixView {
  size_t first_row;
  uint32_t rows;
  uint32_t byte_columns;
  uint32_t dense_columns;
  uint32_t all_columns;
  const Column* columns;

  // The pages' dense blocks, just as they are on the host. The last page may be short, with a stride of its own.
  const uint8_t* dense;
  size_t page_bytes;
  uint32_t page_shift;
  uint32_t last_page;
  uint32_t stride;
  uint32_t last_stride;

  const uint32_t* tiles;  // only while histograms are being built

  // Sparse entries, by row, as histogram slots. Entries count from the first of the whole matrix.
  const uint64_t* starts;
  const uint32_t* slots;
  uint64_t first_entry;

  HB_HD uint32_t tile_count() const { return static_cast<uint32_t>(divide_up(byte_columns, kTileColumns)); }

  __device__ uint32_t byte_bin(uint32_t position, uint32_t row) const {
    return column_start(position, row)[in_page(row)];
  }

  __device__ uint32_t word_bin(uint32_t position, uint32_t row) const {
    return reinterpret_cast<const uint16_t*>(column_start(2 * position - byte_columns, row))[in_page(row)];
  }

  __device__ Span<const uint32_t> entries(uint32_t row) const {
    return {slots + (starts[row] - first_entry), starts[row + 1] - starts[row]};
  }

  __device__ uint32_t bin(uint32_t position, uint32_t row) const {
    if (position < byte_columns) return byte_bin(position, row);
    if (position < dense_columns) return word_bin(position, row);
    uint32_t found = 0;
    sparse_bins<1>(position, &row, &found);
    return found;
  }

  // The same for several rows, whose loads are in flight together.
  template <int kRows>
  __device__ void find_bins(uint32_t position, const uint32_t* own_rows, uint32_t* bins) const {
    if (position < byte_columns) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) bins[i] = byte_bin(position, own_rows[i]);
    } else if (position < dense_columns) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) bins[i] = word_bin(position, own_rows[i]);
    } else {
      constexpr int kTogether = kRows < 8 ? kRows : 8;  // more would take registers from the other cases
#pragma unroll
      for (int i = 0; i < kRows; i += kTogether) sparse_bins<kTogether>(position, own_rows + i, bins + i);
    }
  }

  // A binary search of each row's entries. The searches keep in step, so that they wait for memory together.
  template <int kRows>
  __device__ void sparse_bins(uint32_t position, const uint32_t* own_rows, uint32_t* bins) const {
    const Column column = columns[position];
    const uint32_t* firsts[kRows];
    uint32_t counts[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const Span<const uint32_t> own = entries(own_rows[i]);
      firsts[i] = own.data();
      counts[i] = static_cast<uint32_t>(own.size());
    }
    for (uint32_t halves = 1; halves > 0;) {
      halves = 0;
#pragma unroll
      for (int i = 0; i < kRows; ++i) bins[i] = counts[i] > 0 ? firsts[i][counts[i] / 2] : UINT32_MAX;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const uint32_t half = counts[i] / 2;
        firsts[i] += bins[i] <= column.first_slot + column.bins ? half : 0;
        counts[i] -= half;
        halves |= half;
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      bins[i] = bins[i] - column.first_slot <= column.bins ? bins[i] - column.first_slot : column.default_bin;
    }
  }

 private:
  __device__ uint32_t in_page(uint32_t row) const { return row & ((1U << page_shift) - 1); }

  __device__ const uint8_t* column_start(uint32_t bytes_before, uint32_t row) const {
    const uint32_t page = row >> page_shift;
    return dense + page * page_bytes + size_t{bytes_before} * (page == last_page ? last_stride : stride);
  }
};

inline Rule by_position(Rule rule, const Layout& layout) {
  rule.feature = static_cast<int32_t>(layout.position_of(rule.feature));
  return rule;
}

}  // namespace histboost::gpu
