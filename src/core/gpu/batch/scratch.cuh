#pragma once

// The memory in which a batch grows its trees, and the launches of one wave.

#include "core/gpu/batch/levels.cuh"
#include "core/gpu/batch/margins.cuh"
#include "core/gpu/batch/roots.cuh"

namespace histboost::gpu::batch {

// The most that any of a batch's tables has.
struct TableLimits {
  uint32_t rows = 0;
  uint32_t features = 0;
  uint32_t tiles = 0;
  uint32_t categories = 0;

  uint32_t set_words() const { return categories > 0 ? static_cast<uint32_t>(bit_words(categories + 1)) : 0; }

  // Every leaf has a row.
  size_t most_leaves(int depth) const { return smaller<size_t>(size_t{1} << depth, rows); }
  size_t most_tasks(int depth) const { return most_leaves(depth - 1) + rows / kFewCompactRows; }

  // What a finished tree may take, and what it takes while it grows.
  size_t tree_bytes(int depth) const { return most_leaves(depth) * (2 * sizeof(NodeState) + 4 * set_words()); }
  size_t growing_bytes(int depth) const {
    const size_t task_bytes = 2 * sizeof(Task) + tiles * (sizeof(Candidate) + 4 * set_words());
    return tree_bytes(depth) + most_tasks(depth) * task_bytes + size_t{8} * rows;
  }
};

class Scratch {
 public:
  Scratch(const Stream& stream, TableLimits limits)
      : stream_(stream),
        limits_(limits),
        blocks_(search_blocks(stream)),
        tally_(1),
        sums_(sums_size(stream)),
        sums_arrived_(kItemsABlock * blocks_ + 4 * limits.tiles),
        keys_(size_t{blocks_} * limits.categories) {
    Stream::allow_shared_bytes(search_nodes, kSearchScratchBytes);
    stream.clear(sums_.data(), sums_.size());
    stream.clear(sums_arrived_.data(), sums_arrived_.size());
  }

  static size_t fixed_bytes(const Stream& stream) { return sums_size(stream) * sizeof(int64_t); }

  // Makes room for a call whose waves have up to `trees` of some `depth`, and whose kept trees may have some leaves.
  void prepare(Wave& wave, size_t trees, int depth, size_t kept_leaves) {
    const size_t leaves = kept_leaves + trees * limits_.most_leaves(depth);
    const size_t tasks = trees * limits_.most_tasks(depth);
    wave.rows = limits_.rows;
    wave.levels = depth;
    wave.mask_words = bit_words(limits_.features);
    wave.set_words = limits_.set_words();
    wave.tiles = limits_.tiles;
    wave.most_categories = limits_.categories;
    wave.kept_room = {static_cast<uint32_t>(2 * kept_leaves), static_cast<uint32_t>(kept_leaves * wave.set_words)};
    wave.states = states_.reserve(trees);
    wave.lists = lists_.reserve(2 * trees * wave.rows);
    wave.masks = masks_.reserve(trees * (depth + 1) * wave.mask_words);
    wave.nodes = nodes_.reserve(2 * leaves);
    wave.sets = sets_.reserve(leaves * wave.set_words);
    wave.searches = tasks_.reserve(2 * tasks);
    wave.divisions = wave.searches + tasks;
    const size_t results = tasks * wave.tiles + (1 + kItemsABlock) * blocks_;  // with those of pieces
    wave.results = results_.reserve(results);
    wave.result_sets = result_sets_.reserve(results * wave.set_words);
    wave.tally = tally_.data();
    wave.sums = sums_.data();
    wave.sums_arrived = sums_arrived_.data();
    wave.keys = keys_.data();
    stream_.clear(wave.tally, 1);
  }

  // Queues a wave whose trees have up to this `depth`.
  void grow(Wave wave, int depth) const {
    const size_t all_rows = size_t{wave.trees} * wave.rows;
    const size_t dividers = 3 * stream_.processors();
    wave.share = partition_share(stream_, all_rows);
    wave.level = plan_level(wave, 0);
    const auto for_trees = [&](size_t rows_a_block) { return dim3(divide_up(wave.rows, rows_a_block), wave.trees); };
    stream_.launch_early(start_trees, {dim3(wave.trees, wave.mask_words), kThreads}, wave);
    if (wave.samples_levels)
      stream_.launch_early(draw_levels, {dim3(wave.trees, wave.mask_words, depth), kThreads}, wave);
    stream_.launch_early(draw_rows, {for_trees(wave.share), kThreads}, wave);
    const size_t rounded_rows = larger<size_t>(kFewCompactRows, divide_up(all_rows, kItemsABlock * blocks_));
    for (int plane = 0; plane < kMaxPlanes; ++plane)
      stream_.launch_early(round_rows, {for_trees(rounded_rows), kThreads}, wave);
    for (int level = 1; level <= depth; ++level) {
      const size_t tasks = wave.trees * limits_.most_tasks(level);
      const dim3 searchers(smaller<size_t>(tasks * wave.tiles * wave.level.pieces, blocks_));
      stream_.launch_early(search_nodes, {searchers, kThreads, kSearchScratchBytes}, wave);
      wave.level = plan_level(wave, level);
      if (level < depth) stream_.launch_early(divide_rows, {dim3(smaller(tasks, dividers)), kThreads}, wave);
    }
    const uint32_t outputs =
        (wave.first_tree + wave.trees - 1) / wave.trees_an_output - wave.first_tree / wave.trees_an_output + 1;
    stream_.launch_early(add_trees, {dim3(divide_up(wave.rows, kThreads), outputs), kThreads}, wave);
  }

 private:
  // A level with too few nodes to fill the device has each tile cut into two or four pieces. Blocks share a node's rows
  // only if they would otherwise be idle, which also limits the histograms that they share to kItemsABlock for each.
  LevelPlan plan_level(const Wave& wave, uint32_t depth) const {
    const uint64_t tiles = uint64_t{wave.trees} * wave.tiles;
    const uint64_t whole = tiles << depth;
    const uint32_t pieces = 4 * whole <= blocks_ ? 4 : (2 * whole <= blocks_ ? 2 : 1);
    const size_t rows = pieces * larger<size_t>(kFewCompactRows, divide_up(tiles * wave.rows, kItemsABlock * blocks_));
    return {depth, pieces, static_cast<uint32_t>(smaller<size_t>(rows, wave.rows))};
  }

  static uint32_t search_blocks(const Stream& stream) {
    return stream.processors() * smaller(stream.shared_bytes() / kSearchBytes, kSearchBlocks);
  }
  static size_t sums_size(const Stream& stream) { return (1 + kItemsABlock) * search_blocks(stream) * kTileCounters; }

  const Stream& stream_;
  TableLimits limits_;
  uint32_t blocks_;
  DeviceArray<Tally> tally_;
  DeviceArray<int64_t> sums_;
  DeviceArray<uint32_t> sums_arrived_;
  DeviceArray<SortedCategory> keys_;
  DeviceArray<TreeState> states_;
  DeviceArray<uint32_t> lists_;
  DeviceArray<uint32_t> masks_;
  DeviceArray<NodeState> nodes_;
  DeviceArray<uint32_t> sets_;
  DeviceArray<Task> tasks_;
  DeviceArray<Candidate> results_;
  DeviceArray<uint32_t> result_sets_;
};

}  // namespace histboost::gpu::batch
