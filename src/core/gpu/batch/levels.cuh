#pragma once

// The two kernels that grow a level of a wave's trees.

#include "core/gpu/batch/features.cuh"
#include "core/gpu/batch/search.cuh"

namespace histboost::gpu::batch {

// For one warp, whose first two lanes each make a child. If the `best` split gains enough, the node gets its children.
// `set` has its bins if it is categorical.
__device__ inline void split_node(const Wave& wave, const Task& task, const NodeCopy& own, const Candidate& best,
                                  const uint32_t* set) {
  if (best.feature < 0) return;
  const NodeRules& rules = own.tree.rules;
  const TableView& table = own.model.table;
  const auto place = static_cast<int32_t>(table.places[best.feature]);
  const GradientSum total = own.node.total;
  const double gain = rules.gain(best, {&total, 1}, own.node.bounds);
  if (gain == 0) return;

  // The warp waits for these three together.
  const GradientSum right = total - best.left;
  const uint32_t depth = wave.level.depth + 1;
  const bool goes_on = rules.can_split(depth, {&best.left, 1}) || rules.can_split(depth, {&right, 1});
  const Task division{task.node, task.tree, task.rows, goes_on ? divide_up<uint32_t>(task.rows.size(), wave.share) : 0};
  const Column column = table.columns[place];
  const bool is_first = threadIdx.x == 0;
  const uint32_t own_left = is_first ? atomicAdd(&wave.pool(own.model).nodes, 2U) : 0;
  const uint32_t own_task =
      is_first && goes_on ? atomicAdd(&wave.tally->levels[depth].divisions.listed, division.chunks) : 0;

  const auto side = static_cast<int>(threadIdx.x % 2);
  const NodeState child = Wave::new_node(rules, side == 0 ? best.left : right,
                                         rules.child_bounds(own.node.bounds, best.feature, best.left, right, side),
                                         child_path(own.node.path, side), task.node);
  const auto left = static_cast<int32_t>(warp_broadcast(own_left));
  division.write_all(wave.divisions, own_task);
  if (threadIdx.x < 2) wave.nodes[left + side] = child;
  if (!is_first) return;

  Rule rule = Rule::numeric(place, best.bin, best.missing_left);
  if (column.categorical) {
    const auto words = static_cast<uint32_t>(bit_words(column.slots()));
    rule = {place, static_cast<int32_t>(atomicAdd(&wave.pool(own.model).sets, words))};
    for (uint32_t i = 0; i < words; ++i) wave.sets[rule.set + i] = set[i];
  }
  NodeState& node = wave.nodes[task.node];
  node.binned = {rule, left, left + 1, own.node.binned.value};
  node.split = best;
  node.gain = gain;
  node.rows = {rule, task.rows, 0, task.rows.begin, task.rows.end};
}

// For one warp, once each of a node's pieces has left its result.
__device__ inline void take_best_piece(const Wave& wave, const Task& task, const NodeCopy& own, size_t first_result) {
  const Candidate* results = wave.results + first_result;
  uint32_t own_winner = 0;
  Candidate best;
  for (uint32_t i = threadIdx.x; i < task.pieces; i += kWarp) {
    if (const Candidate other = results[i]; other.beats(best)) best = other, own_winner = i;
  }
  const uint32_t winner = warp_max(threadIdx.x == search::best_lane(best) ? own_winner : 0);
  split_node(wave, task, own, Candidate(results[winner]), wave.result_sets + (first_result + winner) * wave.set_words);
}

// Adds a task's rows to the histogram of one piece, and searches that if no other block has rows left to add. Returns
// whether it did.
__device__ inline bool search_piece(const Wave& wave, const Task& task, const NodeCopy& own, size_t result,
                                    bool is_clear) {
  const TableView& table = own.model.table;
  const Tile tile = table.piece(task.piece, task.piece_shift);
  const uint32_t lane = threadIdx.x % kTileColumns;
  const int32_t feature = lane < tile.columns ? table.columns[tile.first_place + lane].feature : -1;
  const uint32_t searched = searched_lanes(wave, task, own, tile, feature);
  if (searched == 0) {
    if (task.chunk == 0 && threadIdx.x == 0) wave.results[result] = Candidate();
    return task.chunk == 0;
  }

  const uint32_t shared_sums = task.sums + task.piece;
  int64_t* wide = wave.sums + size_t{task.chunks > 1 ? gridDim.x + shared_sums : blockIdx.x} * kTileCounters;
  TileHistogram histogram{tile, searched, wide};
  const uint32_t share = divide_up<uint32_t>(task.rows.size(), task.chunks);
  const uint32_t* rows = wave.list(task.tree, task.rows.list) + task.rows.begin + task.chunk * share;
  if (!is_clear) TileHistogram::clear_counts(histogram.quads());
  histogram.build(own, {rows, smaller(share, task.rows.size() - task.chunk * share)}, task.chunks > 1);
  if (!is_last_block(&wave.sums_arrived[shared_sums], task.chunks)) return false;

  SortedCategory* spare = wave.keys + size_t{blockIdx.x} * wave.most_categories;
  const Candidate best = TileSearch{own, histogram}.run(spare, wave.result_sets + result * wave.set_words);
  if (threadIdx.x == 0) wave.results[result] = best;
  histogram.clear_spilled();
  return true;
}

// The most blocks of search_nodes() that a processor is to hold, and the shared memory that each takes in all. A third
// block would fit, but would leave each thread too few registers.
constexpr int kSearchBlocks = 2;
constexpr int kSearchBytes = 76 << 10;

__global__ void __launch_bounds__(kThreads, kSearchBlocks) search_nodes(Wave wave) {
  TileHistogram::clear_counts(kTileCounters / 4);
  await_previous_kernel();
  TaskCounts& counts = wave.tally->levels[wave.level.depth].searches;
  Task task = wave.searches[blockIdx.x];  // which is on its way while the count is
  for_each_claimed(counts.listed, &counts.claimed, [&](uint32_t item) {
    if (item != blockIdx.x) task = wave.searches[item];
    const NodeCopy& own = NodeCopy::of(wave, task);
    const uint32_t result = item - task.chunk * task.pieces;
    if (!search_piece(wave, task, own, result, item == blockIdx.x)) return;
    if (!is_last_block(&wave.nodes[task.node].arrived, task.pieces)) return;
    if (threadIdx.x < kWarp) take_best_piece(wave, task, own, result - task.piece);
  });
}

__global__ void __launch_bounds__(kThreads, 3) divide_rows(Wave wave) {
  await_previous_kernel();
  TaskCounts& counts = wave.tally->levels[wave.level.depth].divisions;
  Task task = wave.divisions[blockIdx.x];
  for_each_claimed(counts.listed, &counts.claimed, [&](uint32_t item) {
    if (item != blockIdx.x) task = wave.divisions[item];
    const NodeCopy& own = NodeCopy::of(wave, task);
    NodeState& node = wave.nodes[task.node];
    partition_block(node.rows, own.node.rows, task.chunk, wave.share, own.model.table, wave.sets,
                    wave.list(task.tree, task.rows.list), wave.list(task.tree, 1 - task.rows.list));
    const auto side = static_cast<int32_t>(threadIdx.x / kWarp);
    if (!is_last_block(&node.arrived, task.chunks) || side > 1) return;
    const GradientSum total = side == 0 ? own.node.split.left : own.node.total - own.node.split.left;
    if (!own.tree.rules.can_split(wave.level.depth, {&total, 1})) return;
    wave.list_search(own.node.binned.left + side, task.tree, own.model.table, node.rows.child(side));
  });
}

}  // namespace histboost::gpu::batch
