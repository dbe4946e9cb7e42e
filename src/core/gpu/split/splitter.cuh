#pragma once

// Finds each node's best split on the GPU, having derived the siblings' histograms by subtraction.

#include "core/gpu/device.cuh"
#include "core/gpu/split/next_level.cuh"

namespace histboost::gpu {

// A column, with its offsets in one node's scratch if it is categorical.
struct SearchedColumn {
  uint32_t position;
  uint32_t words;  // of its best set, or none
  uint32_t first_word;
  uint32_t first_key;  // of its sort keys, if they are too many for shared memory
};

namespace search {
struct Scratch;
}  // namespace search

// What the host gets back for each node.
struct SplitResult {
  Candidate best;
  int32_t built;
};

// Those of some nodes, by place.
struct SplitResults {
  PinnedArray<SplitResult> nodes;
  PinnedArray<uint32_t> sets;
};

class Splitter {
 public:
  Splitter(Device& device, const Layout& layout);

  // Waits for the device, and fills in the pairs' best splits.
  void search(const ExpansionView& view, Span<SiblingPair> pairs);

  // The same in steps. start() queues a level's search and all that it leads to, short of building the next histograms.
  void reserve(SplitResults& results, size_t places) const;
  void start(const ExpansionView& view, const SplitResults& results, const NextLevel& next);
  void read(const SplitResults& results, size_t place, Split& best) const;

  uint32_t longest_set() const { return longest_set_; }  // in words

 private:
  search::Scratch queue_search(const ExpansionView& view);

  const Stream& stream_;
  const Layout& layout_;
  DeviceArray<uint32_t> long_columns_;  // the numeric ones, by position
  DeviceArray<uint32_t> short_columns_;
  DeviceArray<SearchedColumn> categorical_;
  DeviceArray<SearchedColumn> by_feature_;
  uint32_t set_words_ = 0;
  uint32_t longest_set_ = 0;
  uint32_t key_count_ = 0;

  DeviceArray<Candidate> candidates_;
  DeviceArray<uint32_t> sets_;
  DeviceArray<SortedCategory> keys_;
  DeviceArray<double> scores_;
  SplitResults results_;
  PinnedArray<GradientSum> lefts_;
};

}  // namespace histboost::gpu
