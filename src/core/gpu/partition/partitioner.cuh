#pragma once

#include "core/gpu/expansion_view.cuh"

namespace histboost::gpu {

// Calls body(items) with the number of items that each thread must have for a block's `rows`, as a constant.
template <class Body>
__device__ void with_items_for(uint32_t rows, const Body& body) {
  if (rows <= kFewCompactRows) return body(std::integral_constant<int, kFewCompactRows / kCompactThreads>());
  body(std::integral_constant<int, kCompactRows / kCompactThreads>());
}

// The ith item of a thread. Each warp has a run of the block's rows, and reads it a full line at a time.
template <int kItems>
__device__ uint32_t compact_index(int item) {
  return (threadIdx.x / kWarp * kItems + item) * kWarp + threadIdx.x % kWarp;
}

// Numbers the block's chosen items in order: returns how many come before this warp's, and how many there are.
// Bit i of `chosen` is for this thread's ith item.
__device__ inline Scan<uint32_t> count_chosen(uint32_t chosen) {
  const Scan<uint32_t> scan = block_scan<kCompactThreads>(static_cast<uint32_t>(__popc(chosen)));
  return {warp_broadcast(scan.before), scan.total};
}

// Calls visit(item, is_chosen, rank) for each item, where `rank` counts the block's chosen items before it.
template <int kItems, class Visit>
__device__ void for_each_ranked(uint32_t chosen, uint32_t warp_rank, const Visit& visit) {
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const bool is_chosen = (chosen >> item & 1) != 0;
    const Scan<uint32_t> votes = warp_count(is_chosen);
    visit(item, is_chosen, warp_rank + votes.before);
    warp_rank += votes.total;
  }
}

// Moves `count` of a partition's rows `from` one list to the other. `columns` is a MatrixView, or the like.
//
// Blocks claim their places in whatever order they get there, which integer sums allow. Within a block the rows keep
// their order, so later reads of them still share sectors.
template <int kItems, class Columns>
__device__ void move_rows(DevicePartition& partition, Rule rule, const Columns& columns, const uint32_t* sets,
                          const uint32_t* from, uint32_t count, uint32_t* to) {
  // Items past the end repeat the last row, which keeps the loads free of branches and so in flight together.
  uint32_t rows[kItems];
  uint32_t bins[kItems];
#pragma unroll
  for (int item = 0; item < kItems; ++item) rows[item] = from[smaller(compact_index<kItems>(item), count - 1)];
  columns.template find_bins<kItems>(rule.feature, rows, bins);
  uint32_t lefts = 0;
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    lefts |= static_cast<uint32_t>(compact_index<kItems>(item) < count && !rule.goes_right(bins[item], sets)) << item;
  }

  const Scan<uint32_t> ranks = count_chosen(lefts);
  __shared__ uint32_t starts[2];
  if (threadIdx.x == 0) starts[0] = atomicAdd(&partition.left_end, ranks.total);
  if (threadIdx.x == kWarp) starts[1] = atomicSub(&partition.right_begin, count - ranks.total) - (count - ranks.total);
  __syncthreads();
  for_each_ranked<kItems>(lefts, ranks.before, [&](int item, bool left, uint32_t rank) {
    const uint32_t index = compact_index<kItems>(item);
    if (index < count) to[left ? starts[0] + rank : starts[1] + index - rank] = rows[item];
  });
}

// The same for one of the blocks that each take a `share` of the rows. It reads the rule and the rows from a `copy`.
template <class Columns>
__device__ void partition_block(DevicePartition& partition, const DevicePartition& copy, uint32_t block, uint32_t share,
                                const Columns& columns, const uint32_t* sets, const uint32_t* from, uint32_t* to) {
  const Rule rule = copy.rule;
  const Segment parent = copy.parent;
  const uint32_t first = parent.begin + block * share;
  if (first >= parent.end) return;
  const uint32_t count = smaller(share, parent.end - first);
  with_items_for(count,
                 [&](auto items) { move_rows<items()>(partition, rule, columns, sets, from + first, count, to); });
}

// The last partition whose first block is not after this one. A warp's lanes each look at one, and so narrow them down
// by a factor of its size with each wait for memory.
__device__ inline uint32_t partition_of_block(Span<DevicePartition> partitions, uint32_t block) {
  uint32_t first = 0;
  for (auto count = static_cast<uint32_t>(partitions.size()); count > 1;) {
    const uint32_t step = divide_up<uint32_t>(count, kWarp);
    const uint32_t own = threadIdx.x % kWarp * step;
    const uint32_t skipped = (warp_count(own < count && partitions[first + own].first_block <= block).total - 1) * step;
    first += skipped;
    count = smaller(step, count - skipped);
  }
  return first;
}

// How many rows a block should move, when all the blocks of a launch have so many. Small shares fill the device sooner.
uint32_t partition_share(const Stream& stream, size_t rows);

struct PartitionShape {
  uint32_t blocks;  // at least one for each share of a node's rows
  uint32_t share;
  bool clears = true;  // the histograms that the pairs are to build
};

// Makes all the expansion's partitions in one launch.
void launch_partition(const Stream& stream, const ExpansionView& view, PartitionShape shape);

}  // namespace histboost::gpu
