#pragma once

#include "core/data/binned_matrix.h"
#include "core/gpu/runtime.cuh"
#include "core/tree/binned_tree.h"

namespace histboost::gpu {

// The binned matrix as kernels see it. On the device a feature goes by its position in the layout, which tells its
// storage with no lookup.
struct MatrixView {
  uint32_t rows;
  uint32_t byte_columns;
  uint32_t dense_columns;
  uint32_t all_columns;
  const Column* columns;

  // Dense bins, by column.
  size_t stride;
  const uint8_t* bytes;
  const uint16_t* words;

  // Sparse entries, by row, as histogram slots.
  const uint64_t* starts;
  const uint32_t* slots;

  __device__ uint32_t bin(uint32_t position, uint32_t row) const {
    if (position < byte_columns) return bytes[position * stride + row];
    if (position < dense_columns) return words[(position - byte_columns) * stride + row];
    const Column column = columns[position];
    uint64_t low = starts[row];
    for (uint64_t high = starts[row + 1]; low < high;) {
      const uint64_t middle = (low + high) / 2;
      const uint32_t slot = slots[middle];
      if (slot - column.first_slot <= column.bins) return slot - column.first_slot;
      slot < column.first_slot ? low = middle + 1 : high = middle;
    }
    return column.default_bin;
  }
};

inline Rule by_position(Rule rule, const Layout& layout) {
  rule.feature = static_cast<int32_t>(layout.position_of(rule.feature));
  return rule;
}

// A matrix's pages, joined together on the device.
class DeviceMatrix {
 public:
  DeviceMatrix(Context& context, const Stream& stream, const BinnedMatrix& matrix);

  const Layout& layout() const { return layout_; }
  const MatrixView& view() const { return view_; }

 private:
  void upload_dense(Context& context, const Stream& stream, Span<const Page> pages);
  void upload_sparse(Context& context, const Stream& stream, Span<const Page> pages);

  const Layout& layout_;
  MatrixView view_{};
  DeviceArray<Column> columns_;
  DeviceArray<uint8_t> dense_;
  DeviceArray<uint64_t> starts_;
  DeviceArray<uint32_t> slots_;
};

}  // namespace histboost::gpu
