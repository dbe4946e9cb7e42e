#pragma once

// The kernels that take a wave's trees as far as their roots.

#include "core/gpu/batch/features.cuh"

namespace histboost::gpu::batch {

// Each column of the grid takes a tree, and each row a word of its features.
__global__ void __launch_bounds__(kThreads) start_trees(Wave wave) {
  const ModelView& model = wave.model_of(blockIdx.x);
  const uint32_t index = (wave.first_tree + blockIdx.x) % wave.trees_a_round;
  const Random random = model.random.fork(model.first_round + wave.round).fork(index);
  const FeatureMask all{nullptr, model.table.matrix.all_columns};
  // The kernel before this one reads no masks.
  draw_word(model, FeatureDraw::for_tree(model.params, random), all, blockIdx.y, wave.mask(blockIdx.x, 0));
  const Gradient* gradients = model.gradients + size_t{index / wave.trees_an_output} * wave.rows;
  await_previous_kernel();

  const bool is_first = blockIdx.x == 0 && blockIdx.y == 0;
  if (is_first && threadIdx.x < kMostDepth) wave.tally->levels[threadIdx.x] = {};
  if (is_first && threadIdx.x == 0) wave.tally->passing = wave.kept_room;
  if (blockIdx.y == 0 && threadIdx.x == 0)
    wave.states[blockIdx.x] = {gradients, random, {}, {}, FixedPoint({}, 0), {}, 0, -1};
}

// The same, with a layer of the grid for each level.
__global__ void __launch_bounds__(kThreads) draw_levels(Wave wave) {
  await_previous_kernel();
  const ModelView& model = wave.model_of(blockIdx.x);
  const Random random = wave.states[blockIdx.x].random;
  draw_word(model, FeatureDraw::for_level(model.params, random, blockIdx.z),
            tree_features(wave, model, blockIdx.x, random), blockIdx.y, wave.mask(blockIdx.x, blockIdx.z + 1));
}

// Each row of the grid takes a tree. One whose gradients are not finite is left with no rows.
__global__ void __launch_bounds__(kThreads) draw_rows(Wave wave) {
  await_previous_kernel();
  TreeState& tree = wave.states[blockIdx.y];
  const ModelView& model = wave.model_of(blockIdx.y);
  const RowSample sample(tree.random, model.params.subsample, model.has_idle_rows);
  with_items_for(wave.share, [&](auto items) {
    draw_block<items()>(tree.gradients, wave.rows, 1, 0, wave.rows, sample, wave.list(blockIdx.y, 0), &tree.sample);
  });
  if (!is_last_block(&tree.arrived, gridDim.x) || threadIdx.x != 0) return;
  if (!tree.sample.max_gradient.is_finite()) {
    wave.tally->max_gradient = tree.sample.max_gradient;
    tree.sample = {};
  }
  tree.format = FixedPoint(tree.sample.max_gradient, model.params.leaf_hessian());
}

// For one warp.
__device__ inline void make_root(const Wave& wave, uint32_t number) {
  TreeState& tree = wave.states[number];
  const ModelView& model = wave.model_of(number);
  const NodeRules rules(model.params, model.monotone, tree.format);
  const GradientSum total = to_sums(tree.rounding.total);
  const auto root = static_cast<int32_t>(warp_broadcast(threadIdx.x == 0 ? atomicAdd(&wave.pool(model).nodes, 1U) : 0));
  if (rules.can_split(0, {&total, 1})) wave.list_search(root, number, model.table, {0, tree.sample.rows, 0});
  if (threadIdx.x != 0) return;
  tree.rules = rules;
  tree.root = root;
  if (model.roots != nullptr) {
    model.roots[wave.round * wave.trees_a_round + (wave.first_tree + number) % wave.trees_a_round] = root;
  }
  wave.nodes[root] = Wave::new_node(rules, total, {}, 0, -1);
}

// Adds one of some `blocks`' shares of a tree's rows to its `rounding`.
__device__ inline void round_share(TreeState& tree, const uint32_t* list, uint32_t block, uint32_t blocks) {
  const FixedPoint format = tree.format;
  const Span<const uint32_t> rows(list, tree.sample.rows);
  const Gradient* gradients = tree.gradients;
  RoundingStats stats;
#pragma unroll 4
  for (uint32_t i = block * kThreads + threadIdx.x; i < rows.size(); i += blocks * kThreads) {
    stats = stats + format.round(gradients[rows[i]]);
  }
  stats = block_reduce<kThreads>(stats);
  if (threadIdx.x != 0) return;
  RoundingStats& all = tree.rounding;
  atomic_add(&all.total.g, stats.total.g);
  atomic_add(&all.total.h, stats.total.h);
  atomic_add(&all.votes.g, stats.votes.g);
  atomic_add(&all.votes.h, stats.votes.h);
  atomic_add(&all.magnitude, stats.magnitude);
  atomic_add(&all.rows, stats.rows);
  atomic_add(&all.lost, stats.lost);
}

// Finds out how the rows round, and then either refines the tree's format or makes its root. After refining, the rows
// are rounded again by the next launch, or by one block if this `is_last`. The rounded gradients are not kept:
// histograms round them as they read them.
__global__ void __launch_bounds__(kThreads) round_rows(Wave wave, bool is_last) {
  await_previous_kernel();
  TreeState& tree = wave.states[blockIdx.y];
  if (tree.root >= 0) return;
  round_share(tree, wave.list(blockIdx.y, 0), blockIdx.x, gridDim.x);
  if (!is_last_block(&tree.arrived, gridDim.x)) return;
  const auto refine = [&] {
    const bool is_finer = threadIdx.x == 0 && tree.format.refine({&tree.rounding, 1});
    if (is_finer) tree.rounding = {};
    return __syncthreads_or(is_finer) != 0;
  };
  while (refine()) {
    if (!is_last) return;
    round_share(tree, wave.list(blockIdx.y, 0), 0, 1);
  }
  if (threadIdx.x < kWarp) make_root(wave, blockIdx.y);
}

}  // namespace histboost::gpu::batch
