#pragma once

#include "core/gpu/partition/partitioner.cuh"

namespace histboost::gpu {

struct SampleStats {
  MaxGradient max_gradient;
  uint32_t rows;
};

// Adds the sampled rows among one block's share of `count` to a list, and measures their gradients.
template <int kItems>
__device__ void draw_block(const Gradient* __restrict__ exact, size_t stride, size_t leaf_size, size_t first_row,
                           uint32_t count, RowSample sample, uint32_t* rows, SampleStats* sample_stats) {
  const uint32_t first = blockIdx.x * kItems * kCompactThreads;

  // Items past the end repeat the last row, which keeps the loads free of branches and so in flight together.
  MaxGradient own[kItems];
  for (size_t k = 0; k < leaf_size; ++k) {
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      const Gradient gradient = exact[k * stride + smaller(first + compact_index<kItems>(item), count - 1)];
      own[item] = own[item] + MaxGradient::of(gradient.g, gradient.h);
    }
  }
  uint32_t chosen = 0;
  MaxGradient max_gradient;
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const uint32_t row = first + compact_index<kItems>(item);
    if (row >= count || !sample.draws(first_row + row) || (sample.skips_idle() && own[item].is_zero())) continue;
    chosen |= 1U << item;
    max_gradient = max_gradient + own[item];
  }
  max_gradient = block_reduce<kCompactThreads>(max_gradient);
  const Scan<uint32_t> ranks = count_chosen(chosen);

  __shared__ uint32_t start;
  if (threadIdx.x == 0) {
    atomicMax(&sample_stats->max_gradient.g, max_gradient.g);
    atomicMax(&sample_stats->max_gradient.h, max_gradient.h);
    const uint32_t next = atomicAdd(&sample_stats->rows, ranks.total);
    start = sample.takes_all() ? first : next;
  }
  __syncthreads();
  for_each_ranked<kItems>(chosen, ranks.before, [&](int item, bool is_chosen, uint32_t rank) {
    if (is_chosen) rows[start + rank] = first + compact_index<kItems>(item);
  });
}

}  // namespace histboost::gpu
