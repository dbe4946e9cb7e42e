#pragma once

// How a block finds a node's best split in one tile.

#include "core/gpu/batch/histogram.cuh"
#include "core/gpu/split/category_runs.cuh"

namespace histboost::gpu::batch {

static_assert(kThreads == search::kThreads);
constexpr uint32_t kNearKeys = 2 * kThreads;

// Shared memory for kNearKeys categories, or for a pair of sums for each thread.
template <class T>
__device__ T* search_scratch() {
  return reinterpret_cast<T*>(tile_counts() + kTileCounters);
}

constexpr int kSearchScratchBytes = kTileCounters * sizeof(int32_t) + kNearKeys * sizeof(SortedCategory);

struct TileSearch {
  const TreeState& tree;
  const NodeState& node;
  TileHistogram histogram;

  __device__ const Column& column(uint32_t lane) const {
    return tree.model->table.column(histogram.tile.first_place + lane);
  }

  __device__ SplitEvaluator evaluator(const Column& own, const LaneBins& bins, Candidate& best) const {
    return {tree.rules.search().loss_for(own, node.bounds), own.feature, own.bins, node.total, bins[0], best};
  }

  // For the columns that are searched bin by bin. Each thread takes a range of one column's bins, and neighbouring
  // threads take different columns, whose counters are in different banks. Only thread 0 gets the result.
  HB_APART Candidate scan(uint32_t lanes) const {
    constexpr uint32_t kMostRanges = 64;
    const uint32_t columns = __popc(lanes);
    const uint32_t ranges = smaller(kThreads / columns, kMostRanges);
    const uint32_t range = threadIdx.x / columns;
    for (uint32_t passed = 0; passed < threadIdx.x % columns; ++passed) lanes &= lanes - 1;
    const uint32_t lane = __popc(~lanes & (lanes - 1));
    const Column own = column(lane);
    const LaneBins bins = histogram.bins(lane);
    const uint32_t length = (own.bins + ranges) / ranges;
    const uint32_t begin = smaller(range * length, own.bins + 1U);
    const uint32_t end = smaller(begin + length, own.bins + 1U);

    auto* range_sums = search_scratch<FixedPair>();
    FixedPair through;
#pragma unroll 4
    for (uint32_t bin = begin; bin < end; ++bin) through = through + bins.units(bin);
    range_sums[threadIdx.x] = through;
    __syncthreads();
    through = {};
    for (uint32_t other = threadIdx.x % columns; other < threadIdx.x && begin < end; other += columns) {
      through = through + range_sums[other];
    }

    Candidate best;
    SplitEvaluator splits = evaluator(own, bins, best);
    if (own.categorical) {
      for (uint32_t bin = larger(begin, 1U); bin < end; ++bin) splits.one_against_rest(bin, bins[bin]);
    } else if (begin < end) {
      const Thresholds tried =
          tree.rules.search().thresholds(own, stream(tree.random, Draw::thresholds).fork(node.path));
      FixedPair next = bins.units(begin);
      for (uint32_t bin = begin; bin < end; ++bin) {
        through = through + next;
        next = bins.units(smaller(bin + 1, end - 1));
        if (tried.has(bin)) splits.threshold(static_cast<int32_t>(bin), to_sums(through));
      }
    }
    return block_reduce<kThreads>(best, search::Better());
  }

  // Searches a column whose categories are sorted. If its best split beats the `result`, it replaces that and its set.
  HB_APART void sort(uint32_t lane, SortedCategory* spare, Candidate& result, uint32_t* set) const {
    const SplitParams& params = tree.rules.search();
    const Column own = column(lane);
    const LaneBins bins = histogram.bins(lane);
    const int32_t longest = params.longest_run(own);
    const Span<const SortedCategory> keys =
        search::sort_ends<kNearKeys>(bins, own.bins, longest, params.loss, search_scratch<SortedCategory>(), spare);
    Candidate best;
    SplitEvaluator splits = evaluator(own, bins, best);
    search::evaluate_runs(splits, bins, keys, longest);
    best = block_reduce<kThreads>(best, search::Better());
    if (threadIdx.x == 0 && best.beats(result)) result = best;
    __syncthreads();
    if (result.feature == own.feature) search::write_set(result, own, keys, set);
    __syncthreads();
  }

  // Leaves the best split of the searched lanes in `result`, and if that is categorical, its bins in `set`.
  __device__ void run(SortedCategory* spare, Candidate& result, uint32_t* set) const {
    const uint32_t searched = histogram.searched;
    const uint32_t lane = threadIdx.x % kTileColumns;
    const bool has_levels = (searched >> lane & 1) != 0 && column(lane).categorical;
    const auto with_levels = static_cast<uint32_t>(warp_ballot(has_levels));
    auto sorted = static_cast<uint32_t>(warp_ballot(has_levels && !tree.rules.search().one_against_rest(column(lane))));
    const Candidate best = searched != sorted ? scan(searched & ~sorted) : Candidate();
    if (threadIdx.x == 0) result = best;
    if (with_levels == 0) return;

    __syncthreads();
    if (result.feature >= 0) {
      const TableView& table = tree.model->table;
      const Column own = table.column(table.places[result.feature]);
      if (own.categorical) search::write_set(result, own, {}, set);
    }
    __syncthreads();
    for (; sorted != 0; sorted &= sorted - 1) sort(__popc(~sorted & (sorted - 1)), spare, result, set);
  }
};

}  // namespace histboost::gpu::batch
