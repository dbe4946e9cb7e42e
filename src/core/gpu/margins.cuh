#pragma once

#include "core/backend/backend.h"
#include "core/gpu/device_forest.cuh"
#include "core/gpu/device_matrix.cuh"

namespace histboost::gpu {

class GpuMargins final : public Margins {
 public:
  GpuMargins(Device& device, const BinnedMatrix& matrix, Span<double> values, bool with_tiles)
      : device_(device),
        rows_(matrix.rows()),
        host_values_(values),
        values_(device.upload<double>(values)),
        forest_(device, matrix.layout()),
        matrix_(device, matrix, with_tiles) {}

  void add(const BinnedForest& forest) override {
    forest_.assign(forest);
    matrix_.for_each_slab(false, [&](size_t, const MatrixView& view) { forest_.add_to(view, values_.data(), rows_); });
  }

  void fetch() override { device_.stream.download(host_values_, values_.data()); }

  DeviceMatrix& matrix() { return matrix_; }
  const double* values() const { return values_.data(); }

 private:
  Device& device_;
  size_t rows_;
  Span<double> host_values_;
  DeviceArray<double> values_;
  DeviceForest forest_;
  DeviceMatrix matrix_;
};

}  // namespace histboost::gpu
