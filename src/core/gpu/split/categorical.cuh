#pragma once

// The kernel that finds the best split of each categorical column.

#include "core/gpu/split/node_task.cuh"

namespace histboost::gpu::search {

constexpr uint32_t kSharedKeys = 1024;

// Derives every output's bins, and returns those by which the categories are sorted.
__device__ inline Bins derive_categories(const ExpansionView& view, const Column& column, const SplitParams& params) {
  if (view.leaf_size == 1) return bins_for_block(NodeTask(view, 0), column, true);
  Candidate best;
  for (size_t k = 0; k < view.leaf_size; ++k) {
    const NodeTask node(view, k);
    const Bins bins = bins_for_block(node, column, true);
    for (uint32_t bin = threadIdx.x + 1; bin <= column.bins; bin += kThreads) {
      if (const Candidate own = params.deviation(bins[bin], node.total(), k); own.beats(best)) best = own;
    }
  }
  return bins_for_block(NodeTask(view, block_best(best).tie_order), column, false);
}

// A block takes a column, and leaves its best candidate and that one's set.
__global__ void __launch_bounds__(kThreads, 2) search_categorical(ExpansionView view, Scratch scratch) {
  await_previous_kernel();
  const SplitParams& params = SearchCopy::make(view);
  const NodeTask first(view, 0);
  const SearchedColumn offsets = scratch.categorical[blockIdx.x];
  const Column column = view.matrix.columns[offsets.position];
  Candidate& result = scratch.candidates_of(blockIdx.y)[scratch.numeric_blocks + blockIdx.x];
  if (threadIdx.x == 0) result = Candidate();
  if (!first.exists() || !view.in_tree(column)) return;
  const Bins lead = derive_categories(view, column, params);
  if (!first.searches(column)) return;

  const bool one_against_rest = params.one_against_rest(column);
  const int32_t longest = params.longest_run(column);
  const auto first_bin = static_cast<int32_t>(threadIdx.x) + 1;
  SortedCategory* spare = scratch.keys + size_t{blockIdx.y} * scratch.key_count + offsets.first_key;
  __shared__ SortedCategory near[kSharedKeys];
  Span<const SortedCategory> keys;
  if (!one_against_rest) keys = sort_ends<kSharedKeys>(lead, column.bins, longest, params.loss, near, spare);
  Candidate best;
  for (size_t k = 0; k < view.leaf_size; ++k) {
    const NodeTask node(view, k);
    const Bins bins = view.leaf_size == 1 ? lead : bins_for_block(node, column, false);
    SplitEvaluator evaluator(params.loss_for(column, node.bounds()), column.feature, column.bins, node.total(), bins[0],
                             best, scratch.scores_for(view, column, k));
    if (!one_against_rest) evaluate_runs(evaluator, bins, keys, longest);
    for (int32_t bin = first_bin; one_against_rest && bin <= column.bins; bin += kThreads) {
      evaluator.one_against_rest(bin, bins[bin]);
    }
  }

  best = block_best(best);
  if (threadIdx.x == 0) result = best;
  if (best.feature >= 0) write_set(best, column, keys, scratch.sets + scratch.first_word_of(blockIdx.y, offsets));
}

}  // namespace histboost::gpu::search
