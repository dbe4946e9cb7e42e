#pragma once

// An Expansion as kernels see it. The host sends it in a single copy and then only launches: whatever depends on how
// the rows are partitioned is worked out on the device.

#include "core/gpu/matrix_view.cuh"

namespace histboost::gpu {

// A node's rows: part of one of two lists. Its children get the same part of the other list.
struct Segment {
  uint32_t begin;
  uint32_t end;
  uint32_t list;

  HB_HD uint32_t size() const { return end - begin; }
};

// Stream compaction, for filtering or partitioning a list of rows. These set one block's share of the list.
constexpr int kCompactThreads = 256;
constexpr int kCompactRows = 16 * kCompactThreads;
constexpr int kFewCompactRows = 4 * kCompactThreads;  // which a block gets through sooner

struct DevicePartition {
  Rule rule;
  Segment parent;
  uint32_t first_block;  // of those that partition it

  // The children grow towards each other from the two ends, until these meet.
  uint32_t left_end;
  uint32_t right_begin;

  HB_HD Segment child(int side) const {
    return {side == 0 ? parent.begin : left_end, side == 0 ? left_end : parent.end, 1 - parent.list};
  }
};

struct DeviceSiblingPair {
  std::array<Bounds, 2> bounds;
  std::array<Random, 2> randoms;
  std::array<int32_t, 2> features;  // where each sibling's bits start in `masks`; negative for no search
  int32_t histogram;                // negative if the pair is idle
  int32_t parent_histogram;
  int32_t partition;  // the one that makes these siblings; negative for the root
  int32_t first_side;
  bool keep;  // false if neither histogram will be read after the search

  // Filled in on the device.
  int32_t built;
  Segment rows;         // the built sibling's
  uint64_t first_work;  // where it starts in the expansion's work, which blocks share equally
};

// The lists, partitions and pairs' rows are those of the current slab.
struct ExpansionView {
  MatrixView matrix;
  std::array<uint32_t*, 2> lists;
  Span<DevicePartition> partitions;
  Span<DeviceSiblingPair> pairs;
  const GradientSum* totals;  // by pair, sibling and output
  const uint32_t* sets;
  const uint32_t* masks;  // the tree's features first
  FixedPair* histograms;  // each a plain sum a slot, with a sparse column's default bin left empty
  size_t slots;
  size_t leaf_size;  // the tree's outputs, for each of which a histogram has a layer of slots

  __device__ uint32_t* list(uint32_t which) const { return which == 0 ? lists[0] : lists[1]; }
  __device__ FixedPair* histogram(int32_t number) const { return histograms + number * slots * leaf_size; }
  __device__ bool in_tree(const Column& column) const { return has_bit(masks, column.feature); }
};

// The last of the items whose key(item), which ascends from zero, is at most `value`.
template <class Item, class Key>
__device__ uint32_t last_at_most(Span<Item> items, uint64_t value, const Key& key) {
  uint32_t low = 0;
  for (auto high = static_cast<uint32_t>(items.size()); high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    (key(items[middle]) <= value ? low : high) = middle;
  }
  return low;
}

}  // namespace histboost::gpu
