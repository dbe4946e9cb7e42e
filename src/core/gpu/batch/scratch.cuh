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
  size_t most_divisions(int depth) const { return most_leaves(depth - 1) + rows / kFewCompactRows; }
  // If each node had a block for each tile.
  size_t most_searches(int depth) const { return most_leaves(depth - 1) * tiles; }

  // What a finished tree may take, and what it takes while it grows.
  size_t tree_bytes(int depth) const { return most_leaves(depth) * (2 * sizeof(NodeState) + 4 * set_words()); }
  size_t growing_bytes(int depth) const {
    const size_t search_bytes = sizeof(Task) + sizeof(Candidate) + 4 * set_words();
    return tree_bytes(depth) + most_divisions(depth) * sizeof(Task) + most_searches(depth) * search_bytes +
           size_t{8} * rows;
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
    const size_t searches =
        trees * limits_.most_searches(depth) + (1 + 2 * kItemsABlock) * blocks_;  // see plan_level()
    wave.rows = limits_.rows;
    wave.levels = depth;
    wave.mask_words = bit_words(limits_.features);
    wave.set_words = limits_.set_words();
    wave.most_categories = limits_.categories;
    wave.kept_room = {static_cast<uint32_t>(2 * kept_leaves), static_cast<uint32_t>(kept_leaves * wave.set_words)};
    wave.states = states_.reserve(trees);
    wave.lists = lists_.reserve(2 * trees * wave.rows);
    wave.masks = masks_.reserve(trees * (depth + 1) * wave.mask_words);
    wave.nodes = nodes_.reserve(2 * leaves);
    wave.sets = sets_.reserve(leaves * wave.set_words);
    wave.searches = tasks_.reserve(searches + trees * limits_.most_divisions(depth));
    wave.divisions = wave.searches + searches;
    wave.results = results_.reserve(searches);
    wave.result_sets = result_sets_.reserve(searches * wave.set_words);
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
    // A format is seldom refined, and for a short table idle launches would cost more than leaving that to one block.
    for (int left = wave.rows <= kShortTable ? 1 : kMaxPlanes; left > 0; --left)
      stream_.launch_early(round_rows, {for_trees(rounded_rows), kThreads}, wave, left == 1);
    for (int level = 1; level <= depth; ++level) {
      const size_t searches = (wave.trees * limits_.most_searches(level) << wave.level.least_shift) +
                              2 * all_rows * limits_.tiles / wave.level.block_rows;
      stream_.launch_early(search_nodes, {dim3(smaller<size_t>(searches, blocks_)), kThreads, kSearchScratchBytes},
                           wave);
      wave.level = plan_level(wave, level);
      const size_t divisions = wave.trees * limits_.most_divisions(level);
      if (level < depth) stream_.launch_early(divide_rows, {dim3(smaller(divisions, dividers)), kThreads}, wave);
    }
    const uint32_t outputs =
        (wave.first_tree + wave.trees - 1) / wave.trees_an_output - wave.first_tree / wave.trees_an_output + 1;
    stream_.launch_early(add_trees, {dim3(divide_up(wave.rows, kThreads), outputs), kThreads}, wave);
  }

 private:
  static constexpr size_t kShortTable = 65536;
  static constexpr size_t kLeastBlockRows = 1024;
  // Each piece reads the rows' gradients again. Above this many rows a block, that costs more than sharing the rows.
  static constexpr size_t kMostPieceRows = 4096;

  // A level with too few nodes to fill the device has all its tiles cut into pieces, which makes at most a task for
  // each block. Otherwise a node takes several blocks only if they would be idle. Such a node has fewer than two tasks
  // for each tile and `block_rows`, and fewer than one shared histogram, of which there are kItemsABlock for a block.
  LevelPlan plan_level(const Wave& wave, uint32_t depth) const {
    const uint64_t tiles = uint64_t{wave.trees} * limits_.tiles;
    const uint64_t whole = tiles << depth;
    const uint32_t shift = uint32_t{2 * whole <= blocks_} + uint32_t{4 * whole <= blocks_};
    const size_t rows = larger(kLeastBlockRows, divide_up(tiles * wave.rows, kItemsABlock * blocks_));
    return {depth, shift, static_cast<uint32_t>(smaller<size_t>(rows, wave.rows)), rows <= kMostPieceRows ? 2U : 0U};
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
