#pragma once

// How a block sorts a column's categories and tries the runs at either end. `Bins` gives a GradientSum for each bin.

#include "core/gpu/split/best.cuh"

namespace histboost::gpu::search {

// With a thread for each key, each counts the keys that are below its own.
__device__ inline void sort_few(SortedCategory* keys, uint32_t count) {
  const SortedCategory own = keys[threadIdx.x < count ? threadIdx.x : 0];
  uint32_t place = 0;
#pragma unroll 4
  for (uint32_t i = 0; threadIdx.x < count && i < count; ++i) place += keys[i] < own ? 1 : 0;
  __syncthreads();
  if (threadIdx.x < count) keys[place] = own;
  __syncthreads();
}

// A bitonic sort whose comparisons all face one way, so that places past the end act as if they held the highest key.
__device__ inline void sort_in_block(SortedCategory* keys, uint32_t count) {
  const auto exchange_across = [&](uint32_t flip) {
    for (uint32_t low = threadIdx.x; low < count; low += kThreads) {
      const uint32_t high = low ^ flip;
      if (high < low || high >= count || keys[low] < keys[high]) continue;
      const SortedCategory key = keys[low];
      keys[low] = keys[high];
      keys[high] = key;
    }
    __syncthreads();
  };
  __syncthreads();
  if (count <= kThreads) return sort_few(keys, count);
  for (uint32_t run = 2; run < 2 * count; run *= 2) {
    exchange_across(run - 1);
    for (uint32_t gap = run / 4; gap > 0; gap /= 2) exchange_across(gap);
  }
}

// Sorts at least the `longest` lowest of a column's categories and as many of the highest, for a whole block. They are
// left in `keys`, which are in shared memory, if they fit, and otherwise in `spare`.
//
// Of many categories, each thread first puts forward its lowest and its highest. The nth of those from either end
// cannot be nearer that end than the nth of all, so whatever lies between the two need not be sorted.
template <uint32_t kSharedKeys, class Bins>
__device__ Span<const SortedCategory> sort_ends(const Bins& bins, int32_t count, int32_t longest, const LeafLoss& loss,
                                                SortedCategory* keys, SortedCategory* spare) {
  static_assert(kSharedKeys >= 2 * kThreads);
  __shared__ uint32_t listed;
  const auto for_each_own = [&](const auto& visit) {
#pragma unroll 4
    for (auto bin = static_cast<int32_t>(threadIdx.x) + 1; bin <= count; bin += kThreads) {
      visit(SortedCategory{loss.weight(bins[bin]), bin});
    }
  };
  SortedCategory low{kInfinity, INT32_MAX};
  SortedCategory high{-kInfinity, 0};
  if (count > 2 * kThreads && longest <= kThreads) {
    for_each_own([&](SortedCategory key) {
      if (key < low) low = key;
      if (high < key) high = key;
    });
    keys[2 * threadIdx.x] = low;
    keys[2 * threadIdx.x + 1] = high;
    sort_in_block(keys, 2 * kThreads);
    low = keys[larger(longest, 1) - 1];
    high = keys[2 * kThreads - larger(longest, 1)];
  }
  if (threadIdx.x == 0) listed = 0;
  __syncthreads();
  for_each_own([&](SortedCategory key) {
    if (low < key && key < high) return;
    const uint32_t place = atomicAdd(&listed, 1U);
    (place < kSharedKeys ? keys : spare)[place] = key;
  });
  __syncthreads();
  for (uint32_t i = threadIdx.x; listed > kSharedKeys && i < kSharedKeys; i += kThreads) spare[i] = keys[i];
  SortedCategory* sorted = listed > kSharedKeys ? spare : keys;
  sort_in_block(sorted, listed);
  return {sorted, listed};
}

template <class Bins>
__device__ void evaluate_runs(SplitEvaluator& evaluator, const Bins& bins, Span<const SortedCategory> keys,
                              int32_t longest) {
  GradientSum lowest;
  GradientSum highest;
  for (int32_t done = 0; done < longest; done += kThreads) {
    const int32_t length = done + static_cast<int32_t>(threadIdx.x) + 1;
    const GradientSum low = length <= longest ? bins[keys[length - 1].bin] : GradientSum();
    const GradientSum high = length <= longest ? bins[keys[keys.size() - length].bin] : GradientSum();
    const Scan<GradientSum> lows = block_scan<kThreads>(low);
    const Scan<GradientSum> highs = block_scan<kThreads>(high);
    if (length <= longest) {
      evaluator.lowest_run(length, lowest + lows.before + low);
      evaluator.highest_run(length, highest + highs.before + high);
    }
    lowest = lowest + lows.total;
    highest = highest + highs.total;
  }
}

// Marks the bins that go right, the missing one among them, for a whole block. There are no keys if one category is set
// against the rest.
__device__ inline void write_set(const Candidate& best, const Column& column, Span<const SortedCategory> keys,
                                 uint32_t* set) {
  // A run of the highest categories goes left, so there the set starts full and loses them.
  const bool is_highest = !keys.empty() && !best.missing_left;
  for (uint32_t word = threadIdx.x; word < bit_words(column.bins + 1U); word += kThreads) {
    const uint32_t up_to_last = ~0U >> (31 - smaller(31U, column.bins - 32 * word));
    set[word] = is_highest ? up_to_last : (word == 0 && !best.missing_left ? 1U << kMissingBin : 0);
  }
  __syncthreads();
  const int32_t length = keys.empty() ? 1 : (is_highest ? column.bins - best.bin : best.bin);
  for (auto i = static_cast<int32_t>(threadIdx.x); i < length; i += kThreads) {
    const int32_t bin = keys.empty() ? best.bin : keys[is_highest ? keys.size() - 1 - i : i].bin;
    atomicXor(&set[bin / 32], 1U << (bin % 32));
  }
}

}  // namespace histboost::gpu::search
