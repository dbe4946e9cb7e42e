#pragma once

#include "core/gpu/expansion_view.cuh"

namespace histboost::gpu {

// The ith item of a thread. Each warp has a run of the block's rows, and reads it a full line at a time.
__device__ inline uint32_t compact_index(int item) {
  return (threadIdx.x / kWarp * kCompactItems + item) * kWarp + threadIdx.x % kWarp;
}

// Numbers the block's chosen items in order: returns how many come before this warp's, and how many there are.
// Bit i of `chosen` is for this thread's ith item.
__device__ inline Scan<uint32_t> count_chosen(uint32_t chosen) {
  const Scan<uint32_t> scan = block_scan<kCompactThreads>(static_cast<uint32_t>(__popc(chosen)));
  return {warp_broadcast(scan.before), scan.total};
}

// Calls visit(item, is_chosen, rank) for each item, where `rank` counts the block's chosen items before it.
template <class Visit>
__device__ void for_each_ranked(uint32_t chosen, uint32_t warp_rank, const Visit& visit) {
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) {
    const bool is_chosen = (chosen >> item & 1) != 0;
    const Scan<uint32_t> votes = warp_count(is_chosen);
    visit(item, is_chosen, warp_rank + votes.before);
    warp_rank += votes.total;
  }
}

// Makes all the expansion's partitions in one launch of `blocks` blocks: at least one for each kCompactRows of a node.
void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks);

}  // namespace histboost::gpu
