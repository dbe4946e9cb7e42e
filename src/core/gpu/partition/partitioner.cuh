#pragma once

#include "core/gpu/expansion_view.cuh"

namespace histboost::gpu {

// The GPU's row partitioner takes this many blocks for a node of `rows` rows.
uint32_t partition_blocks(uint32_t rows);

// Makes all the expansion's partitions in one launch of `blocks` blocks.
void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks);

}  // namespace histboost::gpu
