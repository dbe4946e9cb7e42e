#pragma once

#include "core/gpu/row_gradients.cuh"
#include "core/gpu/step_view.cuh"

namespace histboost::gpu {

class HistogramBuilder {
 public:
  HistogramBuilder(const Stream& stream, const DeviceMatrix& matrix);

  // Picks the member of each family with fewer rows, and builds its histogram. `root` serves a family that no
  // division makes.
  void build(const StepView& step, Segment root, const Planes& planes) const;

 private:
  const Stream& stream_;
  uint32_t tile_count_;
  DeviceArray<uint32_t> tiles_;  // the byte columns by row, 32 to a tile: one sector a row
};

}  // namespace histboost::gpu
