#pragma once

#include "core/gpu/expansion_view.cuh"
#include "core/gpu/gradients.cuh"

namespace histboost::gpu {

// One slab's pass in an expansion.
struct SlabPass {
  bool is_first = true;           // if so, it picks the siblings with fewer rows to build
  uint32_t* left_ends = nullptr;  // on the host, to be told where each partition's children meet
  // For the lookahead: where each sibling's own partition is to be prepared, and the rows of each of its blocks.
  DevicePartition* children = nullptr;
  uint32_t share = 0;
};

// Adds a slab's rows to the histogram of each pair's built sibling, which launch_partition() has cleared.
void build_histograms(const Stream& stream, const ExpansionView& view, SlabPass pass, const RowGradients& gradients);

// To be called once for each matrix, before it has any built.
void prepare_histogram_kernels(const Stream& stream, const MatrixView& matrix);

}  // namespace histboost::gpu
