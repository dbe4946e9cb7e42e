#pragma once

// Finds each node's best split on the GPU, having derived the siblings' histograms by subtraction.

#include "core/gpu/device.cuh"
#include "core/gpu/split/next_level.cuh"

namespace histboost::gpu {

// A categorical column, with its offsets in one node's scratch.
struct CategoricalColumn {
  uint32_t position;
  uint32_t first_word;  // of its best set
  uint32_t first_key;   // of its sort keys, if they are too many for shared memory
};

// What the host gets back for each node.
struct SplitResult {
  Candidate best;
  int32_t built;
};

class Splitter {
 public:
  Splitter(Device& device, const Layout& layout);

  // Waits for the device, and fills in the pairs' best splits.
  void search(const ExpansionView& view, const SplitParams& params, Span<SiblingPair> pairs);

  // The same in steps. start() queues a search, whose results go to the places from `first` on, two for each pair.
  void reserve_results(size_t places);
  void start(const ExpansionView& view, const SplitParams& params, size_t first, const NextLevel& next = {});
  void read(size_t place, Split& best) const;

  uint32_t longest_set() const { return longest_set_; }  // in words

 private:
  const Stream& stream_;
  const Layout& layout_;
  DeviceArray<uint32_t> long_columns_;  // the numeric ones, by position
  DeviceArray<uint32_t> short_columns_;
  DeviceArray<CategoricalColumn> categorical_;
  uint32_t set_words_ = 0;
  uint32_t longest_set_ = 0;
  uint32_t key_count_ = 0;

  DeviceArray<Candidate> candidates_;
  DeviceArray<uint32_t> sets_;
  DeviceArray<SortedCategory> keys_;
  DeviceArray<double> scores_;
  PinnedArray<SplitResult> results_;
  PinnedArray<GradientSum> lefts_;
  PinnedArray<uint32_t> best_sets_;
};

}  // namespace histboost::gpu
