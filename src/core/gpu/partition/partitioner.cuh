#pragma once

#include "core/gpu/expansion_view.cuh"

namespace histboost::gpu {

// How many blocks partition a node of this many rows.
uint32_t partition_blocks(uint32_t rows);

// Makes all the step's divisions in one launch of `blocks` blocks.
void launch_partition(const Stream& stream, const ExpansionView& view, uint32_t blocks);

}  // namespace histboost::gpu
