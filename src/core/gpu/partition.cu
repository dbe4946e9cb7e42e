#include "core/gpu/compaction.cuh"
#include "core/gpu/partition.cuh"

namespace histboost::gpu {
namespace {

// Blocks claim their places in whatever order they get there, which integer sums allow. Within a block the rows keep
// their order, so later reads of them still share sectors.
__global__ void __launch_bounds__(kCompactThreads) partition_rows(StepView step) {
  DeviceDivision& division =
      step.divisions[last_at_most(step.divisions, blockIdx.x, [](const DeviceDivision& d) { return d.first_block; })];
  const Rule rule = division.rule;
  const Segment parent = division.parent;
  const uint32_t first = parent.begin + (blockIdx.x - division.first_block) * kCompactRows;
  const uint32_t count = smaller<uint32_t>(kCompactRows, parent.end - first);
  const uint32_t* from = step.list(parent.list) + first;

  // Items past the end repeat the last row, which keeps the loads free of branches and so in flight together.
  uint32_t rows[kCompactItems];
  uint32_t bins[kCompactItems];
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) rows[item] = from[smaller(compact_index(item), count - 1)];
  if (static_cast<uint32_t>(rule.feature) < step.matrix.byte_columns) {
#pragma unroll
    for (int item = 0; item < kCompactItems; ++item) bins[item] = step.matrix.byte_bin(rule.feature, rows[item]);
  } else {
#pragma unroll
    for (int item = 0; item < kCompactItems; ++item) bins[item] = step.matrix.bin(rule.feature, rows[item]);
  }
  uint32_t lefts = 0;
#pragma unroll
  for (int item = 0; item < kCompactItems; ++item) {
    lefts |= static_cast<uint32_t>(compact_index(item) < count && !rule.goes_right(bins[item], step.sets)) << item;
  }

  const Scan<uint32_t> ranks = count_chosen(lefts);
  __shared__ uint32_t starts[2];
  if (threadIdx.x == 0) starts[0] = atomicAdd(&division.left_end, ranks.total);
  if (threadIdx.x == kWarp) starts[1] = atomicSub(&division.right_begin, count - ranks.total) - (count - ranks.total);
  __syncthreads();
  uint32_t* to = step.list(1 - parent.list);
  for_each_ranked(lefts, ranks.before, [&](int item, bool left, uint32_t rank) {
    const uint32_t index = compact_index(item);
    if (index < count) to[left ? starts[0] + rank : starts[1] + index - rank] = rows[item];
  });
}

}  // namespace

uint32_t partition_blocks(uint32_t rows) { return static_cast<uint32_t>(divide_up(rows, kCompactRows)); }

void partition(const Stream& stream, const StepView& step, uint32_t blocks) {
  stream.launch(partition_rows, {dim3(blocks), kCompactThreads}, step);
}

}  // namespace histboost::gpu
