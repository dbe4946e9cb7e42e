#include "core/gpu/partition/partitioner.cuh"

namespace histboost::gpu {
namespace {

// The blocks after those that partition clear the histograms.
__global__ void __launch_bounds__(kCompactThreads) partition_rows(ExpansionView view, PartitionShape shape) {
  await_previous_kernel();
  if (blockIdx.x >= shape.blocks) {
    const uint32_t block = blockIdx.x - shape.blocks;
    const int32_t histogram = view.pairs[block / view.clearers()].histogram;
    if (histogram >= 0) view.clear(histogram, block % view.clearers());
    return;
  }
  DevicePartition& partition = view.partitions[partition_of_block(view.partitions, blockIdx.x)];
  const uint32_t list = partition.parent.list;
  partition_block(partition, partition, blockIdx.x - partition.first_block, shape.share, view.matrix, view.sets,
                  view.list(list), view.list(1 - list));
}

}  // namespace

uint32_t partition_share(const Stream& stream, size_t rows) {
  return rows <= size_t{3} * stream.processors() * kFewCompactRows ? kFewCompactRows : kCompactRows;
}

void launch_partition(const Stream& stream, const ExpansionView& view, PartitionShape shape) {
  const size_t clearers = shape.clears ? view.pairs.size() * view.clearers() : 0;
  stream.launch_early(partition_rows, {dim3(shape.blocks + clearers), kCompactThreads}, view, shape);
}

}  // namespace histboost::gpu
