#pragma once

#include "core/gpu/step_view.cuh"

namespace histboost::gpu {

// How many blocks partition a node of this many rows.
uint32_t partition_blocks(uint32_t rows);

// Makes all the step's divisions in one launch of `blocks` blocks.
void partition(const Stream& stream, const StepView& step, uint32_t blocks);

}  // namespace histboost::gpu
