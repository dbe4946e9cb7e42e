#pragma once

// Expands a level's nodes on the device, as the grower would, so that the next level can start without the host.
// lookahead.cuh says what a node's place is.

#include "core/gpu/expansion_view.cuh"
#include "core/gpu/predict/predictor.cuh"
#include "core/tree/node_rules.h"
#include "core/tree/split_finder.h"

namespace histboost::gpu {

// Where the expansion of a level's nodes is written. The ith node has the ith partition, and gives the ith pair. If it
// has no split, its partition leaves the left side empty, and its pair has no histogram.
struct NextLevel {
  uint32_t nodes;  // of the level that has just been searched
  uint32_t levels_left;
  uint32_t share;  // of rows, for a block to partition
  const NodeRules* rules;
  Random threshold_draws;  // forked by each node's path
  DevicePartition* partitions;
  DeviceSiblingPair* pairs;
  GradientSum* totals;
  uint32_t* sets;
  PackedNode* tree;  // by place

  HB_HD static uint32_t first_place(uint32_t level_nodes) { return level_nodes > 1 ? level_nodes : 0; }
  HB_HD uint32_t place_of(uint32_t node) const { return first_place(nodes) + node; }
  HB_HD static uint32_t left_of(uint32_t place) { return 2 * larger(place, 1U); }
  // The blocks that partition the nodes, in a tree of up to so many `rows`.
  HB_HD uint32_t movers(uint32_t rows) const { return levels_left > 0 ? rows / share + nodes : 0; }

  // What is known of a node before its best split is.
  struct Known {
    NodeRules rules;
    GradientSum total;
    Bounds bounds;
    int32_t histogram;  // negative if there is no such node

    __device__ bool takes(const Candidate& best) const { return rules.gain(best, {&total, 1}, bounds) > 0; }
  };

  __device__ Known know(const ExpansionView& view, uint32_t node) const {
    const DeviceSiblingPair& own = view.pairs[node / 2];
    const auto side = static_cast<int32_t>(node % 2);
    return {*rules, view.totals[node], own.bounds[side],
            side == own.built || own.histogram < 0 ? own.histogram : own.parent_histogram};
  }

  // That of the sibling whose rows are added up, among the node's children.
  __device__ int32_t histogram_below(uint32_t node) const { return static_cast<int32_t>(nodes + node); }

  // Two threads of each of the first two warps take a part of the work, so that they wait for their divisions together.
  __device__ void expand(uint32_t node, const Known& own, const Candidate& best, Rule rule) const {
    const auto side = static_cast<int32_t>(threadIdx.x % kWarp);
    if (threadIdx.x >= 2 * kWarp || side > 1) return;
    const auto left = static_cast<int32_t>(left_of(place_of(node)));
    if (threadIdx.x == 0) {
      const bool splits = own.takes(best);
      if (levels_left > 0) describe_pair(node, own, splits);
      tree[place_of(node)] = PackedNode::of(splits ? BinnedNode{rule, left, left + 1}
                                                   : BinnedNode{{}, -1, -1, own.rules.value(own.total, own.bounds)});
    }
    if (threadIdx.x < kWarp || best.feature < 0) return;

    const GradientSum right = own.total - best.left;
    const GradientSum total = side == 0 ? best.left : right;
    const Bounds bounds = own.rules.child_bounds(own.bounds, best.feature, best.left, right, side);
    if (levels_left == 0) {
      tree[left + side] = PackedNode::of({{}, -1, -1, own.rules.value(total, bounds)});
      return;
    }
    totals[2 * node + side] = total;
    pairs[node].bounds[side] = bounds;
    pairs[node].randoms[side] = threshold_draws.fork(child_path(path_of(node), side));
  }

 private:
  // All but what differs between the siblings.
  __device__ void describe_pair(uint32_t node, const Known& own, bool splits) const {
    DeviceSiblingPair& children = pairs[node];
    children.features = {0, 0};
    children.histogram = splits ? histogram_below(node) : -1;
    children.parent_histogram = own.histogram;
    children.partition = static_cast<int32_t>(node);
    children.first_side = 0;
    children.keep = levels_left > 1;
    children.built = 0;
  }

  // The bits of a node's number, from the highest, are the sides that lead to it.
  __device__ uint64_t path_of(uint32_t node) const {
    uint64_t path = 0;
    for (uint32_t bit = nodes / 2; bit > 0; bit /= 2) path = child_path(path, (node & bit) != 0);
    return path;
  }
};

}  // namespace histboost::gpu
