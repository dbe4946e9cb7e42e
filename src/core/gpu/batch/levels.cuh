#pragma once

// The two kernels that grow a level of a wave's trees.

#include "core/gpu/batch/features.cuh"
#include "core/gpu/batch/search.cuh"

namespace histboost::gpu::batch {

// For one thread, once each piece has left its result. If the best gains enough, the node gets its children.
__device__ inline void split_node(const Wave& wave, Task task, uint32_t depth, size_t first_result) {
  const TreeState& tree = wave.states[task.tree];
  const ModelView& model = *tree.model;
  NodeState& node = wave.nodes[task.node];
  size_t winner = first_result;
  Candidate best = wave.results[winner];
  for (size_t i = first_result + 1; i < first_result + model.table.tiles.size() * wave.pieces(depth); ++i) {
    if (wave.results[i].beats(best)) best = wave.results[winner = i];
  }
  const GradientSum total = node.total;
  const Bounds bounds = node.bounds;
  const double gain = tree.rules.gain(best, {&total, 1}, bounds);
  if (gain == 0) return;

  const auto left = static_cast<int32_t>(atomicAdd(&wave.pool(model).nodes, 2U));
  const auto place = static_cast<int32_t>(model.table.places[best.feature]);
  Rule rule = Rule::numeric(place, best.bin, best.missing_left);
  if (const Column& column = model.table.column(place); column.categorical) {
    const auto words = static_cast<uint32_t>(bit_words(column.slots()));
    rule = {place, static_cast<int32_t>(atomicAdd(&wave.pool(model).sets, words))};
    for (uint32_t i = 0; i < words; ++i) wave.sets[rule.set + i] = wave.result_sets[winner * wave.set_words + i];
    if (!best.missing_left) wave.sets[rule.set] |= 1U << kMissingBin;
  }
  node.binned = {rule, left, left + 1, node.binned.value};
  node.split = best;
  node.gain = gain;

  const GradientSum sides[] = {best.left, total - best.left};
  bool goes_on = false;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const Bounds own = tree.rules.child_bounds(bounds, best.feature, sides[0], sides[1], side);
    wave.start_node(left + side, tree.rules, sides[side], own, child_path(node.path, side), task.node);
    goes_on |= tree.rules.can_split(depth + 1, {&sides[side], 1});
  }
  if (!goes_on) return;
  node.rows = {rule, task.rows, 0, task.rows.begin, task.rows.end};
  task.chunk = 0;
  task.chunks = static_cast<uint32_t>(divide_up(task.rows.size(), kCompactRows));
  Wave::list_tasks(wave.divisions, wave.tally->levels[depth].divisions, task);
}

// Adds a task's rows to the histogram of one piece, and searches that if no other block has rows left to add. Returns
// whether it did.
__device__ inline bool search_tile(const Wave& wave, const Task& task, uint32_t depth, uint32_t number, size_t result) {
  const TreeState& tree = wave.states[task.tree];
  const TableView& table = tree.model->table;
  const uint32_t pieces = wave.pieces(depth);
  const Tile tile = table.tiles[number / pieces].piece(number % pieces, pieces);
  const uint32_t lane = threadIdx.x % kTileColumns;
  const int32_t feature = lane < tile.columns ? table.column(tile.first_place + lane).feature : -1;
  const uint32_t searched = searched_lanes(wave, task, depth, tile, feature);
  if (searched == 0) {
    if (task.chunk == 0 && threadIdx.x == 0) wave.results[result] = Candidate();
    return task.chunk == 0;
  }

  const uint32_t shared_sums = task.sums * wave.tiles * pieces + number;
  int64_t* wide = wave.sums + size_t{task.chunks > 1 ? gridDim.x + shared_sums : blockIdx.x} * kTileCounters;
  TileHistogram histogram{tile, searched, wide};
  const auto row_at = [&](uint32_t chunk) {
    return task.rows.begin + uint64_t{task.rows.size()} * chunk / task.chunks;
  };
  const uint32_t* rows = wave.list(task.tree, task.rows.list) + row_at(task.chunk);
  histogram.build(tree, {rows, row_at(task.chunk + 1) - row_at(task.chunk)}, task.chunks > 1);
  if (!is_last_block(&wave.sums_arrived[shared_sums], task.chunks)) return false;

  SortedCategory* spare = wave.keys + size_t{blockIdx.x} * wave.most_categories;
  TileSearch{tree, wave.nodes[task.node], histogram}.run(spare, wave.results[result],
                                                         wave.result_sets + result * wave.set_words);
  histogram.clear_spilled();
  return true;
}

// The most blocks of search_nodes() that a processor is to hold, and the shared memory that each takes in all. A third
// block would fit, but would leave each thread too few registers.
constexpr int kSearchBlocks = 2;
constexpr int kSearchBytes = 74 << 10;

__global__ void __launch_bounds__(kThreads, kSearchBlocks) search_nodes(Wave wave, uint32_t depth) {
  await_previous_kernel();
  TaskCounts& counts = wave.tally->levels[depth].searches;
  const uint32_t pieces = wave.pieces(depth);
  const uint32_t items = wave.tiles * pieces;  // for each task
  for_each_claimed(counts.listed * items, &counts.claimed, [&](uint32_t item) {
    const Task task = wave.searches[item / items];
    const auto own = static_cast<uint32_t>(wave.states[task.tree].model->table.tiles.size()) * pieces;
    const uint32_t piece = item % items;
    const size_t first_result = size_t{item / items - task.chunk} * items;
    if (piece >= own || !search_tile(wave, task, depth, piece, first_result + piece)) return;
    if (!is_last_block(&wave.nodes[task.node].arrived, own)) return;
    if (threadIdx.x == 0) split_node(wave, task, depth, first_result);
  });
}

__global__ void __launch_bounds__(kThreads, 3) divide_rows(Wave wave, uint32_t depth) {
  await_previous_kernel();
  TaskCounts& counts = wave.tally->levels[depth].divisions;
  for_each_claimed(counts.listed, &counts.claimed, [&](uint32_t item) {
    const Task task = wave.divisions[item];
    const TreeState& tree = wave.states[task.tree];
    NodeState& node = wave.nodes[task.node];
    partition_block(node.rows, task.chunk, tree.model->table, wave.sets, wave.list(task.tree, task.rows.list),
                    wave.list(task.tree, 1 - task.rows.list));
    if (!is_last_block(&node.arrived, task.chunks) || threadIdx.x >= 2) return;
    const int32_t child = node.binned.left + static_cast<int32_t>(threadIdx.x);
    if (!tree.rules.can_split(depth + 1, {&wave.nodes[child].total, 1})) return;
    wave.list_search(child, task.tree, depth + 1, node.rows.child(threadIdx.x));
  });
}

}  // namespace histboost::gpu::batch
