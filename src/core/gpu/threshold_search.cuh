#pragma once

#include "core/gpu/member.cuh"

namespace histboost::gpu::search {

constexpr uint32_t kShortSlots = 8;  // the most in a column that a lone thread searches

// Some of a column's bins, and the sum of those that are stored before them.
struct Stretch {
  uint32_t begin;
  uint32_t end;
  Units before;
};

__device__ inline void judge_thresholds(const Member& member, const Column& column, const SearchRules& rules,
                                        Panel panel, const Bins& bins, Stretch stretch, Candidate& best) {
  SplitJudge judge(rules.penalty_for(column, member.bounds()), column.feature, column.bins, member.total(), bins[0],
                   best, panel);
  Sums through = to_sums(stretch.before) + (column.default_bin < stretch.begin ? bins.rest : Sums());
  for (uint32_t bin = stretch.begin; bin < stretch.end; ++bin) {
    through = through + bins[bin];
    judge.threshold(static_cast<int32_t>(bin), through);
  }
}

// A thread takes a column.
__device__ inline void search_short(const Member& member, const Column& column, const SearchRules& rules, Panel panel,
                                    Candidate& best) {
  const uint32_t slots = column.bins + 1U;
  const Units stored = member.derive(column, 0, slots, 1);
  if (!member.searches(column)) return;
  const Bins bins{member.bins(column), column.default_bin, member.total() - to_sums(stored)};
  judge_thresholds(member, column, rules, panel, bins, {0, slots, {}}, best);
}

// A warp takes a column, and each lane a stretch of its bins. An odd length puts the lanes in different banks.
__device__ inline void search_long(const Member& member, const Column& column, const SearchRules& rules, Panel panel,
                                   Candidate& best) {
  alignas(Units) __shared__ uint8_t copies[kWarps][kCopiedSlots * sizeof(Units)];
  const uint32_t slots = column.bins + 1U;
  const uint32_t lane = threadIdx.x % kWarp;
  const bool is_copied = slots <= kCopiedSlots;
  Units* stored = is_copied ? reinterpret_cast<Units*>(copies[threadIdx.x / kWarp]) : member.bins(column);
  __syncwarp();
  if (is_copied) {
    member.derive_into(column, stored);
  } else {
    member.derive(column, lane, slots, kWarp);
  }
  if (!member.searches(column)) return;
  __syncwarp();

  const uint32_t length = static_cast<uint32_t>(divide_up(slots, kWarp)) | 1;
  const uint32_t begin = smaller(slots, lane * length);
  const uint32_t end = smaller(slots, begin + length);
  const Scan<Units> scan = warp_scan(sum_of(stored, begin, end, 1));
  const Bins bins{stored, column.default_bin, member.total() - to_sums(scan.total)};
  judge_thresholds(member, column, rules, panel, bins, {begin, end, scan.before}, best);
}

__global__ void __launch_bounds__(kThreads, 3) search_numeric(StepView step, SearchRules rules, Scratch scratch) {
  const bool is_long = blockIdx.x < scratch.long_blocks;
  const Span<const uint32_t> positions = is_long ? scratch.long_columns : scratch.short_columns;
  const uint32_t index =
      is_long ? blockIdx.x * kWarps + threadIdx.x / kWarp : (blockIdx.x - scratch.long_blocks) * kThreads + threadIdx.x;
  Candidate best;
  for (size_t k = 0; k < step.width && index < positions.size(); ++k) {
    const Column column = step.matrix.columns[positions[index]];
    const Member member(step, k);
    if (!member.has(column)) break;
    if (is_long) {
      search_long(member, column, rules, scratch.seat(step, column, k), best);
    } else {
      search_short(member, column, rules, scratch.seat(step, column, k), best);
    }
  }
  best = block_reduce<kThreads>(best, Better());
  if (threadIdx.x == 0) scratch.own_candidates()[blockIdx.x] = best;
}

}  // namespace histboost::gpu::search
