#include "core/gpu/partition/partitioner.cuh"

namespace histboost::gpu {
namespace {

// Blocks claim their places in whatever order they get there, which integer sums allow. Within a block the rows keep
// their order, so later reads of them still share sectors.
__global__ void __launch_bounds__(kCompactThreads) partition_rows(ExpansionView view) {
  await_previous_kernel();
  DevicePartition& partition = view.partitions[last_at_most(view.partitions, blockIdx.x,
                                                            [](const DevicePartition& d) { return d.first_block; })];
  const Rule rule = partition.rule;
  const Segment parent = partition.parent;
  const uint32_t first = parent.begin + (blockIdx.x - partition.first_block) * kCompactRows;
  if (first >= parent.end) return;
  const uint32_t count = smaller<uint32_t>(kCompactRows, parent.end - first);
  const uint32_t* from = view.list(parent.list) + first;

  // Items past the end repeat the last row, which keeps the loads free of branches and so in flight together.
  uint32_t rows[kCompactItems];
  uint32_t bins[kCompactItems];
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) rows[item] = from[smaller(compact_index(item), count - 1)];
  if (static_cast<uint32_t>(rule.feature) < view.matrix.byte_columns) {
#pragma unroll
    for (int item = 0; item < kCompactItems; ++item) bins[item] = view.matrix.byte_bin(rule.feature, rows[item]);
  } else if (static_cast<uint32_t>(rule.feature) < view.matrix.dense_columns) {
#pragma unroll
    for (int item = 0; item < kCompactItems; ++item) bins[item] = view.matrix.word_bin(rule.feature, rows[item]);
  } else {
    constexpr int kTogether = 8;  // more would take registers from the other cases
#pragma unroll
    for (int item = 0; item < kCompactItems; item += kTogether) {
      view.matrix.sparse_bins<kTogether>(rule.feature, rows + item, bins + item);
    }
  }
  uint32_t lefts = 0;
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) {
    lefts |= static_cast<uint32_t>(compact_index(item) < count && !rule.goes_right(bins[item], view.sets)) << item;
  }

  const Scan<uint32_t> ranks = count_chosen(lefts);
  __shared__ uint32_t starts[2];
  if (threadIdx.x == 0) starts[0] = atomicAdd(&partition.left_end, ranks.total);
  if (threadIdx.x == kWarp) starts[1] = atomicSub(&partition.right_begin, count - ranks.total) - (count - ranks.total);
  __syncthreads();
  uint32_t* to = view.list(1 - parent.list);
  for_each_ranked(lefts, ranks.before, [&](int item, bool left, uint32_t rank) {
    const uint32_t index = compact_index(item);
    if (index < count) to[left ? starts[0] + rank : starts[1] + index - rank] = rows[item];
  });
}

}  // namespace

void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks) {
  stream.launch_early(partition_rows, {dim3(blocks), kCompactThreads}, view);
}

}  // namespace histboost::gpu
