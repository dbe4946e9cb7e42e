#pragma once

// Which features a tree, a level or a node may split on. A block decides for 32 features at a time: each of its threads
// names the `feature` of lane threadIdx.x % 32, or -1, and gets back a bit for each lane.

#include "core/gpu/batch/wave.cuh"

namespace histboost::gpu::batch {

// Some of a model's features.
struct FeatureMask {
  const uint32_t* bits;  // null for all
  uint32_t count;

  __device__ bool has(int32_t feature) const {
    const bool is_set = bits == nullptr || has_bit(bits, larger(feature, 0));
    return feature >= 0 && is_set;
  }
  // What a draw from these leaves, once it has been written to `room`.
  __device__ FeatureMask after(FeatureDraw draw, const uint32_t* room) const {
    return draw.count(count) < count ? FeatureMask{room, static_cast<uint32_t>(draw.count(count))} : *this;
  }
};

// A feature is drawn if fewer than the draw's count have lower keys. Lanes with no feature count too, so that a warp's
// threads keep together. With CUDA 13.0, those that skipped the loop could vote without the others, and hang the block.
__device__ inline uint32_t drawn_lanes(const ModelView& model, FeatureDraw draw, FeatureMask from, int32_t feature) {
  __shared__ uint32_t ranks[kTileColumns];
  const uint32_t lane = threadIdx.x % kTileColumns;
  const size_t count = draw.count(from.count);
  const auto offered = static_cast<uint32_t>(warp_ballot(from.has(feature)));
  if (count >= from.count) return offered;

  __syncthreads();
  if (threadIdx.x < kTileColumns) ranks[lane] = 0;
  __syncthreads();
  const double key = draw.key(larger(feature, 0), model.feature_weights);
  const auto features = static_cast<int32_t>(model.table.matrix.all_columns);
  uint32_t rank = 0;
  for (int32_t other = threadIdx.x / kTileColumns; other < features; other += kThreads / kTileColumns) {
    if (!from.has(other)) continue;
    const double other_key = draw.key(other, model.feature_weights);
    rank += other_key < key || (other_key == key && other < feature) ? 1 : 0;
  }
  atomicAdd(&ranks[lane], rank);
  __syncthreads();
  return offered & static_cast<uint32_t>(warp_ballot(ranks[lane] < count));
}

// Draws one word's features from those in a mask, and writes them to `room` unless the draw takes them all.
__device__ inline void draw_word(const ModelView& model, FeatureDraw draw, FeatureMask from, uint32_t word,
                                 uint32_t* room) {
  const uint32_t features = model.table.matrix.all_columns;
  if (word >= bit_words(features) || from.after(draw, room).bits != room) return;
  const uint32_t feature = word * kTileColumns + threadIdx.x % kTileColumns;
  const uint32_t lanes = drawn_lanes(model, draw, from, feature < features ? static_cast<int32_t>(feature) : -1);
  if (threadIdx.x == 0) room[word] = lanes;
}

// Once they have been drawn.
__device__ inline FeatureMask tree_features(const Wave& wave, const ModelView& model, uint32_t tree, Random random) {
  const FeatureMask all{nullptr, model.table.matrix.all_columns};
  return all.after(FeatureDraw::for_tree(model.params, random), wave.mask(tree, 0));
}

// The lanes of a tile that the interaction constraints allow below a node's ancestors.
__device__ inline uint32_t partner_lanes(const Wave& wave, const ModelView& model, Tile tile, int32_t node) {
  __shared__ int32_t used[kMostDepth];
  __shared__ uint32_t depth;
  __shared__ uint32_t lanes;
  const auto allow = [&](int32_t feature) {
    const uint32_t lane = model.table.places[feature] - tile.first_place;
    if (lane < tile.columns) atomicOr(&lanes, 1U << lane);
  };
  __syncthreads();
  if (threadIdx.x == 0) {
    depth = lanes = 0;
    for (int32_t above = wave.nodes[node].parent; above >= 0; above = wave.nodes[above].parent) {
      allow(used[depth++] = wave.nodes[above].split.feature);
    }
  }
  __syncthreads();
  for (uint32_t set = threadIdx.x; set < model.set_ends.size(); set += kThreads) {
    const uint32_t begin = set == 0 ? 0 : model.set_ends[set - 1];
    for_each_partner({model.set_members + begin, model.set_ends[set] - begin}, {used, depth}, allow);
  }
  __syncthreads();
  return lanes;
}

// The lanes of a tile that a node searches.
__device__ inline uint32_t searched_lanes(const Wave& wave, const Task& task, const NodeCopy& own, Tile tile,
                                          int32_t feature) {
  const ModelView& model = own.model;
  const Random random = own.tree.random;
  const uint32_t depth = wave.level.depth;
  const FeatureMask of_level =
      tree_features(wave, model, task.tree, random)
          .after(FeatureDraw::for_level(model.params, random, depth), wave.mask(task.tree, depth + 1));
  const FeatureDraw draw = FeatureDraw::for_node(model.params, random, own.node.path);
  const uint32_t drawn = drawn_lanes(model, draw, of_level, feature);
  return depth == 0 || model.set_ends.empty() ? drawn : drawn & partner_lanes(wave, model, tile, task.node);
}

}  // namespace histboost::gpu::batch
