#pragma once

#include "core/gpu/expansion_view.cuh"
#include "core/gpu/gradients.cuh"

namespace histboost::gpu {

// One slab's pass in an expansion.
struct SlabPass {
  bool is_first;        // if so, it clears the histograms, and picks the siblings with fewer rows to build
  Segment root;         // the rows of a node that no partition makes
  uint32_t* left_ends;  // on the host, to be told where each partition's children meet; or null
};

// Adds a slab's rows to the histogram of each pair's built sibling.
void build_histograms(const Stream& stream, const ExpansionView& view, SlabPass pass, const RowGradients& gradients);

// To be called once for each GPU, before it builds any.
void prepare_histogram_kernels(const Stream& stream);

}  // namespace histboost::gpu
