#pragma once

// What a batch's kernels share. A *wave* is as many of a round's trees as the scratch has room for, which is usually
// all of them. It takes the same launches however many trees it has:
//
//   start_trees     draws each tree's features
//   draw_levels     draws each level's, if any model samples those
//   draw_rows       draws its rows, and measures their gradients
//   round_rows      settles its fixed-point format, and makes its root
//   search_nodes    builds and searches a level's histograms, and makes the children   ┐ for each
//   divide_rows     divides the rows of the nodes that were split                      ┘ level
//   add_trees       adds the trees to the margins
//
// The host does not know what the trees are like. So each of the two kernels for a level lists the tasks of the other,
// and a fixed number of blocks take the tasks in turn. Whichever block finishes a node's last task takes its next step.

#include "core/gpu/batch/table.cuh"
#include "core/gpu/partition/draw_rows.cuh"
#include "core/tree/node_rules.h"

namespace histboost::gpu::batch {

constexpr int kThreads = kCompactThreads;
constexpr int kMostDepth = 32;
constexpr uint32_t kItemsABlock = 2;

// A model, during one call.
struct ModelView {
  TableView table;
  TreeScalars params;
  Span<const int32_t> monotone;
  Span<const double> feature_weights;
  Span<const uint32_t> set_ends;  // of each interaction constraint, among the `set_members`
  const int32_t* set_members;
  Random random;
  size_t first_round;
  bool has_idle_rows;
  int32_t* roots;  // by round and tree; null unless its trees are kept

  Gradient* gradients;
  int32_t* leaves;      // in place of the margins, if the batch is assisted
  double* margins;      // a ring, with a slot for each of the last rounds
  uint32_t first_slot;  // of the margins before the call's first round
};

// A tree that is growing.
struct TreeState {
  const Gradient* gradients;
  Random random;
  SampleStats sample;
  RoundingStats rounding;
  FixedPoint format;
  NodeRules rules;
  uint32_t arrived;
  int32_t root;  // negative until the format is settled
};

struct NodeState {
  BinnedNode binned;  // whose feature is a place
  Candidate split;
  double gain;
  double cover;

  GradientSum total;
  Bounds bounds;
  uint64_t path;
  int32_t parent;
  uint32_t arrived;
  DevicePartition rows;
};

// A block's work for a node. A node's tasks are listed together: one for each chunk of its rows, and within that for
// each piece of its table. Dividing rows has no need of pieces, and counts as having one.
struct Task {
  int32_t node;
  uint32_t tree;
  Segment rows;  // the node's
  uint32_t chunks;
  uint32_t pieces = 1;
  uint32_t piece_shift = 0;  // see TableView::piece()
  uint32_t sums = 0;         // with several chunks, the number of the histogram in which those of the first piece meet
  uint32_t chunk = 0;
  uint32_t piece = 0;

  // For one warp, whose first lane has found where they go.
  __device__ void write_all(Task* list, uint32_t first) const {
    Task own = *this;
    list += warp_broadcast(first);
    for (uint32_t i = threadIdx.x % kWarp; i < chunks * pieces; i += kWarp) {
      own.chunk = i / pieces;
      own.piece = i - own.chunk * pieces;
      list[i] = own;
    }
  }
};

struct TaskCounts {
  uint32_t listed;
  uint32_t claimed;
};

// Nodes and sets of categories are handed out from two pools each. One is for the trees that are kept, and lasts for a
// call. The other follows it in the same array, and is used again by each wave.
struct Pool {
  uint32_t nodes;
  uint32_t sets;
};

struct Tally {
  Pool kept;
  Pool passing;
  MaxGradient max_gradient;  // in the whole call, to tell whether all were finite
  struct Level {
    TaskCounts divisions;  // which make the level
    TaskCounts searches;
    uint32_t sums;
  } levels[kMostDepth];
};

// How the blocks share the search of one level. A node that is too large for a block has each tile cut into two or four
// pieces, and only then are its rows divided. Blocks that share rows must meet in the device's memory, which for a
// whole tile takes as long as adding up several thousand rows.
struct LevelPlan {
  uint32_t depth;
  uint32_t least_shift;  // of any node's pieces
  uint32_t block_rows;   // the most for one block to add up, if it has a whole tile
  uint32_t most_shift;   // for the sake of a large node

  __device__ uint32_t piece_shift(uint32_t rows) const {
    return larger(least_shift, smaller(most_shift, uint32_t{rows > block_rows} + uint32_t{rows > 2 * block_rows}));
  }
};

struct Wave {
  const ModelView* models;
  uint32_t round;  // of the call
  uint32_t first_tree;
  uint32_t trees;
  uint32_t share;   // of rows, for a block to draw or to divide
  LevelPlan level;  // that is being searched, or else comes next

  uint32_t trees_a_round;  // of one model
  uint32_t trees_an_output;
  uint32_t rows;
  size_t cells;    // of one model's margins
  uint32_t slots;  // in its ring

  TreeState* states;
  uint32_t* lists;  // two for each tree
  uint32_t* masks;  // of features: for each tree its own, and then each level's
  uint32_t mask_words;
  uint32_t levels;
  bool samples_levels;

  Tally* tally;
  Pool kept_room;
  NodeState* nodes;
  uint32_t* sets;
  uint32_t set_words;

  Task* searches;
  Task* divisions;
  Candidate* results;  // by task, for those of a node's first chunk
  uint32_t* result_sets;
  int64_t* sums;           // wide counters, which are left at zero: a tile's for each block, and then those of tasks
  uint32_t* sums_arrived;  // for each of the second kind
  SortedCategory* keys;    // room for each block to sort the most categories
  uint32_t most_categories;

  __device__ const ModelView& model_of(uint32_t tree) const { return models[(first_tree + tree) / trees_a_round]; }
  __device__ uint32_t* list(uint32_t tree, uint32_t which) const { return lists + (size_t{2} * tree + which) * rows; }
  __device__ uint32_t* mask(uint32_t tree, uint32_t layer) const {
    return masks + (size_t{tree} * (levels + 1) + layer) * mask_words;
  }
  __device__ double* margins(const ModelView& model, uint32_t rounds_done) const {
    return model.margins + (model.first_slot + rounds_done) % slots * cells;
  }
  __device__ Pool& pool(const ModelView& model) const { return model.roots != nullptr ? tally->kept : tally->passing; }

  __device__ static NodeState new_node(const NodeRules& rules, GradientSum total, Bounds bounds, uint64_t path,
                                       int32_t parent) {
    return {{{}, -1, -1, rules.value(total, bounds)}, {}, 0, rules.cover(total), total, bounds, path, parent, 0, {}};
  }

  // For one warp.
  __device__ void list_search(int32_t node, uint32_t tree, const TableView& table, Segment own_rows) const {
    const uint32_t shift = level.piece_shift(own_rows.size());
    const uint32_t chunks = divide_up<uint32_t>(own_rows.size(), level.block_rows << shift);
    const uint32_t pieces = table.pieces(shift);
    Tally::Level& counts = tally->levels[level.depth];
    const bool is_first = threadIdx.x % kWarp == 0;
    const uint32_t own_sums = is_first && chunks > 1 ? atomicAdd(&counts.sums, pieces) : 0;
    const uint32_t first = is_first ? atomicAdd(&counts.searches.listed, chunks * pieces) : 0;
    Task{node, tree, own_rows, chunks, pieces, shift, warp_broadcast(own_sums)}.write_all(searches, first);
  }
};

// A block's copy, in shared memory, of what it reads about a node. Each read from the device's memory would be a wait
// of its own, and these all arrive after one, since other warps copy each.
struct NodeCopy {
  ModelView model;
  TreeState tree;
  NodeState node;

  __device__ static const NodeCopy& of(const Wave& wave, const Task& task) {
    static_assert(sizeof(ModelView) <= 4 * kThreads && std::max(sizeof(TreeState), sizeof(NodeState)) <= 2 * kThreads);
    NodeCopy* own = shared_array<NodeCopy>();
    copy_words(&own->model, &wave.model_of(task.tree), 0);
    copy_words(&own->tree, &wave.states[task.tree], kThreads / 2);
    copy_words(&own->node, &wave.nodes[task.node], kThreads / 4 * 3);
    __syncthreads();
    return *own;
  }
};

// Has the blocks of a grid share out the numbers below `count`, each taking another when it is free.
template <class Visit>
__device__ void for_each_claimed(uint32_t count, uint32_t* claimed, const Visit& visit) {
  __shared__ uint32_t next;
  for (uint32_t item = blockIdx.x; item < count; item = next) {
    visit(item);
    if (count <= gridDim.x) return;
    __syncthreads();
    if (threadIdx.x == 0) next = gridDim.x + atomicAdd(claimed, 1U);
    __syncthreads();
  }
}

}  // namespace histboost::gpu::batch
