#pragma once

// The kernel that finds the best threshold of each numeric column.

#include "core/gpu/split/node_task.cuh"

namespace histboost::gpu::search {

constexpr uint32_t kShortSlots = 8;  // the most in a column that a lone thread searches

// Some of a column's bins, and the sum of those that are stored before them.
struct BinRange {
  uint32_t begin;
  uint32_t end;
  FixedPair before;
};

__device__ inline void evaluate_thresholds(const NodeTask& node, const Column& column, const SplitParams& params,
                                           MultiTargetScores multi, const Bins& bins, BinRange range, Candidate& best) {
  SplitEvaluator evaluator(params.loss_for(column, node.bounds()), column.feature, column.bins, node.total(), bins[0],
                           best, multi);
  const Thresholds tried = params.thresholds(column, node.random());
  GradientSum through = to_sums(range.before) + (column.default_bin < range.begin ? bins.rest : GradientSum());
  for (uint32_t bin = range.begin; bin < range.end; ++bin) {
    through = through + bins[bin];
    if (tried.has(bin)) evaluator.threshold(static_cast<int32_t>(bin), through);
  }
}

// A thread takes a column.
__device__ inline void search_short(const NodeTask& node, const Column& column, const SplitParams& params,
                                    MultiTargetScores multi, Candidate& best) {
  const uint32_t slots = column.bins + 1U;
  const FixedPair stored = node.derive(column, 0, slots, 1);
  if (!node.searches(column)) return;
  const Bins bins{node.bins(column), column.default_bin, node.total() - to_sums(stored)};
  evaluate_thresholds(node, column, params, multi, bins, {0, slots, {}}, best);
}

// A warp takes a column, and each lane a range of its bins. An odd length puts the lanes in different banks.
__device__ inline void search_long(const NodeTask& node, const Column& column, const SplitParams& params,
                                   MultiTargetScores multi, Candidate& best) {
  alignas(FixedPair) __shared__ uint8_t copies[kWarps][kCopiedSlots * sizeof(FixedPair)];
  const uint32_t slots = column.bins + 1U;
  const uint32_t lane = threadIdx.x % kWarp;
  const bool is_copied = slots <= kCopiedSlots;
  FixedPair* stored = is_copied ? reinterpret_cast<FixedPair*>(copies[threadIdx.x / kWarp]) : node.bins(column);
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
  const Bins bins{stored, column.default_bin, node.total() - to_sums(scan.total)};
  evaluate_thresholds(node, column, params, multi, bins, {begin, end, scan.before}, best);
}

// Each block leaves its best split in the scratch.
__global__ void __launch_bounds__(kThreads, 3) search_numeric(ExpansionView view, SplitParams params, Scratch scratch) {
  await_previous_kernel();
  const bool is_long = blockIdx.x < scratch.long_blocks;
  const Span<const uint32_t> positions = is_long ? scratch.long_columns : scratch.short_columns;
  const uint32_t index =
      is_long ? blockIdx.x * kWarps + threadIdx.x / kWarp : (blockIdx.x - scratch.long_blocks) * kThreads + threadIdx.x;
  Candidate best;
  for (size_t k = 0; k < view.leaf_size && index < positions.size(); ++k) {
    const Column column = view.matrix.columns[positions[index]];
    const NodeTask node(view, k);
    if (!node.has(column)) break;
    if (is_long) {
      search_long(node, column, params, scratch.scores_for(view, column, k), best);
    } else {
      search_short(node, column, params, scratch.scores_for(view, column, k), best);
    }
  }
  best = block_reduce<kThreads>(best, Better());
  if (threadIdx.x == 0) scratch.own_candidates()[blockIdx.x] = best;
}

}  // namespace histboost::gpu::search
