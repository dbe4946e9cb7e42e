#pragma once

#include "core/gpu/matrix_view.cuh"
#include "core/gpu/parcel.cuh"
#include "core/gpu/uploader.cuh"

namespace histboost::gpu {

// Trees on the device, for matrices of one layout.
class DeviceForest {
 public:
  DeviceForest(Device& device, const Layout& layout) : device_(device), layout_(layout) {}

  void assign(const BinnedForest& forest);

  // `margins` is all_rows x outputs, for the whole matrix that the view is a part of.
  void add_to(const MatrixView& view, double* margins, size_t all_rows) const;

  // For the first tree. `leaves` too is for the whole matrix.
  void find_leaves(const MatrixView& view, int32_t* leaves) const;

 private:
  Device& device_;
  const Layout& layout_;
  Parcel parcel_;
  Span<const TreeRoot> trees_;
  const BinnedNode* nodes_ = nullptr;
  const uint32_t* sets_ = nullptr;
  const double* values_ = nullptr;
  size_t width_ = 1;
};

}  // namespace histboost::gpu
