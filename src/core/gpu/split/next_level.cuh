#pragma once

// Expands a level's nodes on the device, as the grower would, so that the next level can start without the host.

#include "core/gpu/expansion_view.cuh"
#include "core/tree/split_finder.h"

namespace histboost::gpu {

// Where the expansion of a level's nodes is written. The ith node gives the ith partition and the ith pair. If it has
// no split they are idle: a partition of no rows, and a pair with no histogram.
struct NextLevel {
  uint32_t nodes = 0;  // of the level that has just been searched; none if it is the last
  UniformTree tree;
  const uint32_t* positions;  // of each feature's column
  DevicePartition* partitions;
  DeviceSiblingPair* pairs;
  GradientSum* totals;
  uint32_t* sets;

  // `set` is where a categorical split's bins are in `sets`.
  __device__ void expand(const ExpansionView& view, uint32_t node, const Candidate& best, uint32_t set) const {
    const DeviceSiblingPair& own = view.pairs[node / 2];
    const auto side = static_cast<int32_t>(node % 2);
    const GradientSum total = view.totals[node];
    const Bounds bounds = own.bounds[side];
    const bool splits = tree.rules.gain(best, {&total, 1}, bounds) > 0;
    Segment rows = own.partition < 0 ? own.rows : view.partitions[own.partition].child(side);
    if (!splits) rows.end = rows.begin;
    // The nodes' rows lie in order, so this leaves enough blocks for each without counting those of the others.
    const uint32_t first_block = rows.begin / kCompactRows + node;
    partitions[node] = {splits ? rule_of(view, best, set) : Rule(), rows, first_block, rows.begin, rows.end};

    DeviceSiblingPair children{};
    children.partition = static_cast<int32_t>(node);
    children.histogram = splits ? static_cast<int32_t>(nodes + node) : -1;
    children.parent_histogram = side == own.built ? own.histogram : own.parent_histogram;
    children.keep = nodes < 1U << (tree.levels - 2);
    for (int32_t child = 0; child < 2; ++child) {
      if (splits)
        children.bounds[child] = tree.rules.child_bounds(bounds, best.feature, best.left, total - best.left, child);
      children.features[child] = own.features[0];
      children.randoms[child] = tree.threshold_draws.fork(child_path(path_of(node), child));
      totals[2 * node + child] = child == 0 ? best.left : total - best.left;
    }
    pairs[node] = children;
  }

  // The blocks that partition a level of `nodes`, in a tree of `rows`.
  static uint32_t blocks_for(uint32_t rows, uint32_t nodes) { return rows / kCompactRows + nodes; }

 private:
  __device__ Rule rule_of(const ExpansionView& view, const Candidate& best, uint32_t set) const {
    const auto position = static_cast<int32_t>(positions[best.feature]);
    return view.matrix.columns[position].categorical ? Rule{position, static_cast<int32_t>(set)}
                                                     : Rule::numeric(position, best.bin, best.missing_left);
  }

  // The bits of a node's number, from the highest, are the sides that lead to it.
  __device__ uint64_t path_of(uint32_t node) const {
    uint64_t path = 0;
    for (uint32_t bit = nodes / 2; bit > 0; bit /= 2) path = child_path(path, (node & bit) != 0);
    return path;
  }
};

}  // namespace histboost::gpu
