#pragma once

// What the split-finding kernels share. Only splitter.cu includes this, numeric.cuh and categorical.cuh.

#include "core/gpu/split/category_runs.cuh"
#include "core/gpu/split/splitter.cuh"
#include "core/gpu/split/thresholds.cuh"

namespace histboost::gpu::search {

constexpr uint32_t kCopiedSlots = 256;  // the most that a warp searches in shared memory

// Each array has a part for every node of the expansion, which in a search is row blockIdx.y of the grid.
struct Scratch {
  Span<const uint32_t> long_columns;
  Span<const uint32_t> short_columns;
  Span<const SearchedColumn> categorical;
  const SearchedColumn* by_feature;
  uint32_t long_blocks;
  uint32_t numeric_blocks;  // those for the long columns first
  Candidate* candidates;    // one for each numeric block, and then one for each categorical column
  uint32_t* sets;
  uint32_t set_words;
  SortedCategory* keys;
  uint32_t key_count;
  double* scores;  // for MultiTargetScores: two for each slot

  __device__ Span<Candidate> candidates_of(uint32_t node) const {
    const size_t count = numeric_blocks + categorical.size();
    return {candidates + node * count, count};
  }
  __device__ MultiTargetScores scores_for(const ExpansionView& view, const Column& column, size_t output) const {
    return view.leaf_size == 1
               ? MultiTargetScores()
               : MultiTargetScores::for_output(scores + 2 * (blockIdx.y * view.slots + column.first_slot), output,
                                               view.leaf_size);
  }

  __device__ uint32_t first_word_of(uint32_t node, const SearchedColumn& column) const {
    return node * set_words + column.first_word;
  }
};

__device__ inline FixedPair sum_of(const FixedPair* bins, uint32_t begin, uint32_t end, uint32_t stride) {
  FixedPair sum;
#pragma unroll 4
  for (uint32_t bin = begin; bin < end; bin += stride) sum = sum + bins[bin];
  return sum;
}

// For a whole block. Copies in shared memory take no registers, and arrive after one wait.
struct SearchCopy {
  SplitParams params;
  DeviceSiblingPair pair;

  __device__ static const SearchCopy& own() { return *shared_array<SearchCopy>(); }
  __device__ static const SplitParams& make(const ExpansionView& view) {
    copy_words(&shared_array<SearchCopy>()->params, view.params, 0);
    copy_words(&shared_array<SearchCopy>()->pair, &view.pairs[blockIdx.y / 2], kThreads / 2);
    __syncthreads();
    return own().params;
  }
};

// The node that a row of the grid works for, in one of the tree's outputs. The SearchCopy must have been made.
class NodeTask {
 public:
  __device__ NodeTask(const ExpansionView& view, size_t output)
      : view_(view),
        pair_(SearchCopy::own().pair),
        index_(blockIdx.y % 2),
        output_(output),
        total_(view.totals[blockIdx.y * view.leaf_size + output]) {}

  __device__ GradientSum total() const { return total_; }
  __device__ Bounds bounds() const { return pair_.bounds[index_]; }
  __device__ Random random() const { return pair_.randoms[index_]; }

  __device__ bool exists() const { return pair_.histogram >= 0 && (index_ == 0 || pair_.parent_histogram >= 0); }

  __device__ bool searches(const Column& column) const {
    return pair_.features[index_] >= 0 && has_bit(view_.masks + pair_.features[index_], column.feature);
  }

  __device__ FixedPair* bins(const Column& column) const {
    return bins_in(is_built() ? pair_.histogram : pair_.parent_histogram, column);
  }

  // Computes some of this node's bins, by subtraction if it was not built, and returns their sum.
  __device__ FixedPair derive(const Column& column, uint32_t begin, uint32_t end, uint32_t stride) const {
    if (is_built()) return sum_of(bins(column), begin, end, stride);
    FixedPair* __restrict__ own = bins(column);
    const FixedPair* __restrict__ built = bins_in(pair_.histogram, column);
    FixedPair sum;
#pragma unroll 4
    for (uint32_t bin = begin; bin < end; bin += stride) {
      const FixedPair left = own[bin] - built[bin];
      own[bin] = left;
      sum = sum + left;
    }
    return sum;
  }

  // The same for a warp and all the bins, which it leaves in `copy`, and in the histogram only if that is to be kept.
  __device__ void derive_into(const Column& column, FixedPair* __restrict__ copy) const {
    FixedPair* __restrict__ own = bins(column);
    const FixedPair* __restrict__ built = bins_in(pair_.histogram, column);
    const bool subtracts = !is_built();
    const bool keeps = subtracts && pair_.keep;
    FixedPair sums[kCopiedSlots / kWarp];
#pragma unroll
    for (uint32_t i = 0; i < kCopiedSlots / kWarp; ++i) {
      const uint32_t bin = smaller<uint32_t>(i * kWarp + threadIdx.x % kWarp, column.bins);
      sums[i] = own[bin] - (subtracts ? built[bin] : FixedPair());
    }
#pragma unroll
    for (uint32_t i = 0; i < kCopiedSlots / kWarp; ++i) {
      const uint32_t bin = i * kWarp + threadIdx.x % kWarp;
      copy[bin] = sums[i];
      if (keeps && bin <= column.bins) own[bin] = sums[i];
    }
  }

 private:
  __device__ bool is_built() const { return index_ == pair_.built; }

  __device__ FixedPair* bins_in(int32_t histogram, const Column& column) const {
    return view_.histogram(histogram) + output_ * view_.slots + column.first_slot;
  }

  const ExpansionView& view_;
  const DeviceSiblingPair& pair_;
  int32_t index_;
  size_t output_;
  GradientSum total_;
};

// A column's sums by bin. What the stored bins leave of the node's total is in the default bin.
struct Bins {
  const FixedPair* stored;
  uint32_t default_bin;
  FixedPair rest;

  __device__ FixedPair units(uint32_t bin) const { return stored[bin] + (bin == default_bin ? rest : FixedPair()); }
  __device__ GradientSum operator[](uint32_t bin) const { return to_sums(units(bin)); }

  __device__ BinRange range(uint32_t begin, uint32_t end, FixedPair stored_before) const {
    return {begin, end, stored_before + (default_bin < begin ? rest : FixedPair())};
  }
};

// For a whole block, once it has derived the bins or else to `derive` them.
__device__ inline Bins bins_for_block(const NodeTask& node, const Column& column, bool derive) {
  const uint32_t end = column.bins + 1U;
  const FixedPair own =
      derive ? node.derive(column, threadIdx.x, end, kThreads) : sum_of(node.bins(column), threadIdx.x, end, kThreads);
  return {node.bins(column), column.default_bin, to_units(node.total()) - block_scan<kThreads>(own).total};
}

}  // namespace histboost::gpu::search
