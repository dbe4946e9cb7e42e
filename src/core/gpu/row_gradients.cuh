#pragma once

#include <array>

#include "core/gpu/runtime.cuh"
#include "core/objective/objective.h"
#include "core/tree/fixed_point.h"
#include "core/tree/sampling.h"

namespace histboost::gpu {

struct Planes {
  std::array<Packed*, kMostPlanes> words;
  int count;

  __device__ Units units(uint32_t row) const {
    Units sum;
#pragma unroll
    for (int plane = 0; plane < kMostPlanes; ++plane) {
      if (plane < count) sum = sum + FixedPoint::unpack(words[plane][row], plane);
    }
    return sum;
  }
};

// Every row's gradients: as floats for the round, and in fixed point for the tree in hand.
class RowGradients {
 public:
  RowGradients(const Stream& stream, const RowInfo& info, size_t outputs);

  void compute(const Objective& objective, const double* margins);

  // Lists the sampled rows in `rows`, and measures their gradients.
  Extent measure(size_t output, const RowSample& sample, uint32_t* rows);
  Tally round(size_t output, const uint32_t* rows, const FixedPoint& format);

  uint32_t sampled() const { return sampled_; }
  const Planes& planes() const { return planes_; }

  struct Survey {
    Extent extent;
    uint32_t rows;
  };

 private:
  const Stream& stream_;
  size_t rows_;
  size_t outputs_;
  DeviceArray<double> labels_;
  DeviceArray<double> weights_;
  DeviceArray<Gradient> exact_;
  std::array<DeviceArray<Packed>, kMostPlanes> words_;
  Planes planes_{};
  uint32_t sampled_ = 0;

  DeviceArray<Survey> survey_{1};
  PinnedArray<Survey> host_survey_{1};
  PinnedArray<Tally> tallies_;  // one a block, written straight to the host
};

}  // namespace histboost::gpu
