#pragma once

// How a block finds a node's best split in one tile.

#include "core/gpu/batch/histogram.cuh"
#include "core/gpu/split/category_runs.cuh"
#include "core/gpu/split/thresholds.cuh"

namespace histboost::gpu::batch {

static_assert(kThreads == search::kThreads);
constexpr uint32_t kNearKeys = 2 * kThreads;

// Shared memory for kNearKeys categories, or for a pair of sums for each thread.
template <class T>
__device__ T* search_scratch() {
  return reinterpret_cast<T*>(tile_counts() + kTileCounters);
}

constexpr int kSearchScratchBytes = kTileCounters * sizeof(int32_t) + kNearKeys * sizeof(SortedCategory);

// The place of the nth bit that is set, counting from 0.
__device__ inline uint32_t nth_bit(uint32_t bits, uint32_t n) {
  uint32_t place = 0;
#pragma unroll
  for (uint32_t step = 16; step > 0; step /= 2) {
    if (static_cast<uint32_t>(__popc(bits & ((1U << (place + step)) - 1))) <= n) place += step;
  }
  return place;
}

struct TileSearch {
  const NodeCopy& own;
  TileHistogram histogram;

  __device__ const SplitParams& params() const { return own.tree.rules.search(); }
  __device__ const Column& column(uint32_t lane) const {
    return own.model.table.columns[histogram.tile.first_place + lane];
  }

  __device__ SplitEvaluator evaluator(const Column& of, const LaneBins& bins, Candidate& best) const {
    return {params().loss_for(of, own.node.bounds), of.feature, of.bins, own.node.total, bins[0], best};
  }

  // For the columns that are searched bin by bin. Each thread takes a range of one column's bins, and neighbouring
  // threads take different columns, whose counters are in different banks. Unrolling its loops further would cost more
  // in fetching instructions than it saves.
  HB_APART static Candidate scan(TileSearch self, uint32_t lanes) {
    constexpr uint32_t kMostRanges = 64;
    const uint32_t columns = __popc(lanes);
    const uint32_t ranges = smaller(kThreads / columns, kMostRanges);
    const uint32_t range = threadIdx.x / columns;
    const uint32_t index = threadIdx.x - range * columns;
    const uint32_t lane = nth_bit(lanes, index);
    const Column column = self.column(lane);
    const LaneBins bins = self.histogram.bins(lane);
    const uint32_t length = (column.bins + ranges) / ranges;
    const uint32_t begin = smaller(range * length, column.bins + 1U);
    const uint32_t end = smaller(begin + length, column.bins + 1U);

    auto* range_sums = search_scratch<FixedPair>();
    FixedPair sum;
#pragma unroll 4
    for (uint32_t bin = begin; bin < end; ++bin) sum = sum + bins.units(bin);
    range_sums[threadIdx.x] = sum;
    __syncthreads();
    search::BinRange numeric{begin, column.categorical ? begin : end, {}};
    const uint32_t earlier = begin < end ? range : 0;
#pragma unroll 2
    for (uint32_t other = 0; other < earlier; ++other)
      numeric.before = numeric.before + range_sums[other * columns + index];

    Candidate best;
    SplitEvaluator splits = self.evaluator(column, bins, best);
    for (uint32_t bin = larger(begin, 1U); column.categorical && bin < end; ++bin)
      splits.one_against_rest(bin, bins[bin]);
    const SplitParams& params = self.params();
    if (params.max_thresholds == 0) {
      const search::FloatBound bound(params.loss, self.own.node.total);
      search::try_promising_thresholds(splits, bound, bins, column.bins, numeric, best);
    } else {
      const Random random = stream(self.own.tree.random, Draw::thresholds).fork(self.own.node.path);
      search::try_thresholds(splits, bins, numeric, params.thresholds(column, random));
    }
    return search::block_best(best);
  }

  // Searches a column whose categories are sorted. Returns its best split, and writes its set, if that beats the
  // `best`.
  HB_APART static Candidate sort(TileSearch self, uint32_t lane, SortedCategory* spare, Candidate best, uint32_t* set) {
    const Column column = self.column(lane);
    const LaneBins bins = self.histogram.bins(lane);
    const int32_t longest = self.params().longest_run(column);
    const Span<const SortedCategory> keys = search::sort_ends<kNearKeys>(bins, column.bins, longest, self.params().loss,
                                                                         search_scratch<SortedCategory>(), spare);
    SplitEvaluator splits = self.evaluator(column, bins, best);
    search::evaluate_runs(splits, bins, keys, longest);
    best = search::block_best(best);
    if (best.feature == column.feature) search::write_set(best, column, keys, set);
    __syncthreads();
    return best;
  }

  // Returns the best split of the searched lanes, and if that is categorical, leaves its bins in `set`.
  __device__ Candidate run(SortedCategory* spare, uint32_t* set) const {
    const uint32_t searched = histogram.searched;
    const uint32_t lane = threadIdx.x % kTileColumns;
    const bool has_levels = (searched >> lane & 1) != 0 && column(lane).categorical;
    const auto with_levels = static_cast<uint32_t>(warp_ballot(has_levels));
    auto sorted = static_cast<uint32_t>(warp_ballot(has_levels && !params().one_against_rest(column(lane))));
    Candidate best = searched != sorted ? scan(*this, searched & ~sorted) : Candidate();
    if (with_levels == 0) return best;

    const auto winner = static_cast<uint32_t>(warp_ballot(has_levels && column(lane).feature == best.feature));
    if (winner != 0) search::write_set(best, column(nth_bit(winner, 0)), {}, set);
    __syncthreads();
    for (; sorted != 0; sorted &= sorted - 1) best = sort(*this, nth_bit(sorted, 0), spare, best, set);
    return best;
  }
};

}  // namespace histboost::gpu::batch
