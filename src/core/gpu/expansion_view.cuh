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

  // One that has been made, and whose left child has these rows. It stands for a node without a sibling.
  HB_HD static DevicePartition all_left(Segment rows) {
    return {Rule(), {rows.begin, rows.end, 1 - rows.list}, 0, rows.end, rows.end};
  }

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
  int32_t partition;  // the one that makes these siblings
  int32_t first_side;
  bool keep;      // false if neither histogram will be read after the search
  int32_t built;  // the sibling with fewer rows, which is settled on the device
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
  const SplitParams* params;
  FixedPair* histograms;  // each a plain sum a slot, with a sparse column's default bin left empty
  size_t slots;
  size_t leaf_size;  // the tree's outputs, for each of which a histogram has a layer of slots

  __device__ uint32_t* list(uint32_t which) const { return which == 0 ? lists[0] : lists[1]; }
  __device__ FixedPair* histogram(int32_t number) const { return histograms + number * slots * leaf_size; }
  __device__ bool in_tree(const Column& column) const { return has_bit(masks, column.feature); }

  // It takes so many blocks of kCompactThreads to clear a histogram. clear() is for one of them.
  HB_HD uint32_t clearers() const { return static_cast<uint32_t>(divide_up(slots * leaf_size, kClearedSlots)); }
  __device__ void clear(int32_t number, uint32_t block) const {
    const size_t end = smaller((block + 1) * kClearedSlots, slots * leaf_size);
    for (size_t i = block * kClearedSlots + threadIdx.x; i < end; i += kCompactThreads) histogram(number)[i] = {};
  }

  static constexpr size_t kClearedSlots = 16 * kCompactThreads;
};

}  // namespace histboost::gpu
