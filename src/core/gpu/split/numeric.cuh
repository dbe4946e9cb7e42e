#pragma once

// The kernel that finds the best threshold of each numeric column.

#include "core/gpu/split/node_task.cuh"

namespace histboost::gpu::search {

constexpr uint32_t kShortSlots = 8;  // the most in a column that a lone thread searches

__device__ inline SplitEvaluator evaluator_for(const NodeTask& node, const Column& column, const SplitParams& params,
                                               MultiTargetScores multi, const Bins& bins, Candidate& best) {
  return {params.loss_for(column, node.bounds()), column.feature, column.bins, node.total(), bins[0], best, multi};
}

// A thread takes a column.
__device__ inline void search_short(const NodeTask& node, const Column& column, const SplitParams& params,
                                    MultiTargetScores multi, Candidate& best) {
  const uint32_t slots = column.bins + 1U;
  const FixedPair stored = node.derive(column, 0, slots, 1);
  if (!node.searches(column)) return;
  const Bins bins{node.bins(column), column.default_bin, to_units(node.total()) - stored};
  SplitEvaluator evaluator = evaluator_for(node, column, params, multi, bins, best);
  try_thresholds(evaluator, bins, {0, slots, {}}, params.thresholds(column, node.random()));
}

// A warp takes a column, and each lane a range of its bins. An odd length puts the lanes in different banks.
__device__ inline void search_long(const NodeTask& node, const Column& column, const SplitParams& params,
                                   MultiTargetScores multi, Candidate& best) {
  FixedPair* copy = shared_array<FixedPair, kWarps * kCopiedSlots>() + threadIdx.x / kWarp * kCopiedSlots;
  const uint32_t slots = column.bins + 1U;
  const uint32_t lane = threadIdx.x % kWarp;
  const bool is_copied = slots <= kCopiedSlots;
  FixedPair* stored = is_copied ? copy : node.bins(column);
  sync_warp();
  if (is_copied) {
    node.derive_into(column, stored);
  } else {
    node.derive(column, lane, slots, kWarp);
  }
  if (!node.searches(column)) return;
  sync_warp();

  const uint32_t length = static_cast<uint32_t>(divide_up(slots, kWarp)) | 1;
  const uint32_t begin = smaller(slots, lane * length);
  const uint32_t end = smaller(slots, begin + length);
  const Scan<FixedPair> scan = warp_scan(sum_of(stored, begin, end, 1));
  const Bins bins{stored, column.default_bin, to_units(node.total()) - scan.total};
  const BinRange range = bins.range(begin, end, scan.before);
  SplitEvaluator evaluator = evaluator_for(node, column, params, multi, bins, best);
  if (params.max_thresholds == 0 && multi.scores == nullptr) {
    try_promising_thresholds(evaluator, FloatBound(params.loss, node.total()), bins, column.bins, range, best);
  } else {
    try_thresholds(evaluator, bins, range, params.thresholds(column, node.random()));
  }
}

// A block takes a column, and each thread a range of its bins, which is usually one.
__device__ inline void search_in_block(const NodeTask& node, const Column& column, const SplitParams& params,
                                       MultiTargetScores multi, Candidate& best) {
  const uint32_t slots = column.bins + 1U;
  const auto length = static_cast<uint32_t>(divide_up(slots, kThreads));
  const uint32_t begin = smaller(slots, threadIdx.x * length);
  const uint32_t end = smaller(slots, begin + length);
  const FixedPair own = node.derive(column, begin, end, 1);
  if (!node.searches(column)) return;
  const Scan<FixedPair> scan = block_scan<kThreads>(own);
  const Bins bins{node.bins(column), column.default_bin, to_units(node.total()) - scan.total};
  SplitEvaluator evaluator = evaluator_for(node, column, params, multi, bins, best);
  try_thresholds(evaluator, bins, bins.range(begin, end, scan.before), params.thresholds(column, node.random()));
}

// Each block leaves its best split in the scratch. With `kAreFew`, there are blocks enough for each long column to have
// one.
template <bool kAreFew>
__global__ void __launch_bounds__(kThreads, kAreFew ? 3 : 2) search_numeric(ExpansionView view, Scratch scratch) {
  const bool is_long = blockIdx.x < scratch.long_blocks;
  const Span<const uint32_t> positions = is_long ? scratch.long_columns : scratch.short_columns;
  const uint32_t long_index = kAreFew ? blockIdx.x : blockIdx.x * kWarps + threadIdx.x / kWarp;
  const uint32_t index = is_long ? long_index : (blockIdx.x - scratch.long_blocks) * kThreads + threadIdx.x;
  const Column column = view.matrix.columns[index < positions.size() ? positions[index] : 0];
  const bool is_wanted = index < positions.size() && view.in_tree(column);
  await_previous_kernel();
  const SplitParams& params = SearchCopy::make(view);
  Candidate best;
  for (size_t k = 0; k < view.leaf_size && is_wanted; ++k) {
    const NodeTask node(view, k);
    if (!node.exists()) break;
    const MultiTargetScores multi = scratch.scores_for(view, column, k);
    if (!is_long) {
      search_short(node, column, params, multi, best);
    } else if constexpr (kAreFew) {
      search_in_block(node, column, params, multi, best);
    } else {
      search_long(node, column, params, multi, best);
    }
  }
  best = block_best(best);
  if (threadIdx.x == 0) scratch.candidates_of(blockIdx.y)[blockIdx.x] = best;
}

}  // namespace histboost::gpu::search
