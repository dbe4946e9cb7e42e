#include "core/gpu/partition/partitioner.cuh"

namespace histboost::gpu {
namespace {

__global__ void __launch_bounds__(kCompactThreads) partition_rows(ExpansionView view) {
  await_previous_kernel();
  DevicePartition& partition = view.partitions[last_at_most(view.partitions, blockIdx.x,
                                                            [](const DevicePartition& d) { return d.first_block; })];
  const uint32_t list = partition.parent.list;
  partition_block(partition, partition, blockIdx.x - partition.first_block, kCompactRows, view.matrix, view.sets,
                  view.list(list), view.list(1 - list));
}

}  // namespace

void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks) {
  stream.launch_early(partition_rows, {dim3(blocks), kCompactThreads}, view);
}

}  // namespace histboost::gpu
