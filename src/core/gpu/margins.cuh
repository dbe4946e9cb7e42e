#pragma once

#include "core/backend/backend.h"
#include "core/gpu/device_matrix.cuh"
#include "core/gpu/parcel.cuh"

namespace histboost::gpu {

class GpuMargins final : public Margins {
 public:
  GpuMargins(Context& context, const Stream& stream, const BinnedMatrix& matrix, Span<double> values);

  void add(const BinnedForest& forest) override;
  void fetch() override;

  const DeviceMatrix& matrix() const { return matrix_; }
  const double* values() const { return values_.data(); }

 private:
  Context& context_;
  const Stream& stream_;
  DeviceMatrix matrix_;
  Span<double> host_values_;
  DeviceArray<double> values_;
  Parcel parcel_;
};

}  // namespace histboost::gpu
