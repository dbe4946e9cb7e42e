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

// Moves one block's share of a partition's rows from one list to the other. `columns` is a MatrixView, or the like.
//
// Blocks claim their places in whatever order they get there, which integer sums allow. Within a block the rows keep
// their order, so later reads of them still share sectors.
template <class Columns>
__device__ void partition_block(DevicePartition& partition, uint32_t block, const Columns& columns,
                                const uint32_t* sets, const uint32_t* from, uint32_t* to) {
  const Rule rule = partition.rule;
  const Segment parent = partition.parent;
  const uint32_t first = parent.begin + block * kCompactRows;
  if (first >= parent.end) return;
  const uint32_t count = smaller<uint32_t>(kCompactRows, parent.end - first);

  // Items past the end repeat the last row, which keeps the loads free of branches and so in flight together.
  uint32_t rows[kCompactItems];
  uint32_t bins[kCompactItems];
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) rows[item] = from[first + smaller(compact_index(item), count - 1)];
  columns.template find_bins<kCompactItems>(rule.feature, rows, bins);
  uint32_t lefts = 0;
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) {
    lefts |= static_cast<uint32_t>(compact_index(item) < count && !rule.goes_right(bins[item], sets)) << item;
  }

  const Scan<uint32_t> ranks = count_chosen(lefts);
  __shared__ uint32_t starts[2];
  if (threadIdx.x == 0) starts[0] = atomicAdd(&partition.left_end, ranks.total);
  if (threadIdx.x == kWarp) starts[1] = atomicSub(&partition.right_begin, count - ranks.total) - (count - ranks.total);
  __syncthreads();
  for_each_ranked(lefts, ranks.before, [&](int item, bool left, uint32_t rank) {
    const uint32_t index = compact_index(item);
    if (index < count) to[left ? starts[0] + rank : starts[1] + index - rank] = rows[item];
  });
}

// Makes all the expansion's partitions in one launch of `blocks` blocks: at least one for each kCompactRows of a node.
void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks);

}  // namespace histboost::gpu
