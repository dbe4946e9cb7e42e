#include "core/metric/pair_count.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/buffer.h"

// The count needs no full sort. Both lists are dealt into the same ranges of scores, as by one pass of a radix sort.
// A pair from two ranges is then settled by their sizes alone, and each range is left with a smaller problem:
//
//   range        0        1        2
//   negatives    .1 .2    .5       .9
//   positives    .3       .4 .6    .8      range 1 has 2 x 2 pairs with range 0, and range 2 has 1 x 3 with both

namespace histboost::auc {
namespace {

// Some scores, and as much room to deal them into.
struct List {
  double* scores;
  double* spare;
  size_t size;
};

using Lists = std::array<List, 2>;  // the negatives, and then the positives

// An integer in the order of the score, with both zeros alike.
uint64_t key_of(double score) {
  const auto bits = bit_cast<int64_t>(score + 0.0);
  return static_cast<uint64_t>(bits ^ ((bits >> 63) | INT64_MIN));
}

uint64_t compare_all(Simd simd, const Lists& lists) {
  const size_t shorter = lists[1].size < lists[0].size ? 1 : 0;
  const List few = lists[shorter];
  const List many = lists[1 - shorter];
  const uint64_t with_many_above = vectorised(simd, [few, many] {
    uint64_t halves = 0;
    for (size_t i = 0; i < few.size; ++i) {
      const double score = few.scores[i];
#pragma omp simd reduction(+ : halves)
      for (size_t j = 0; j < many.size; ++j) {
        halves += uint64_t{many.scores[j] > score} + uint64_t{many.scores[j] >= score};
      }
    }
    return halves;
  });
  return shorter == 0 ? with_many_above : 2 * few.size * many.size - with_many_above;
}

// As keys, since clang starts a reduction of doubles from the largest finite one, which would hide infinite scores.
std::pair<uint64_t, uint64_t> find_extremes(Simd simd, const Lists& lists) {
  return vectorised(simd, [&] {
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const List list : lists) {
#pragma omp simd reduction(min : low) reduction(max : high)
      for (size_t i = 0; i < list.size; ++i) {
        low = smaller(low, key_of(list.scores[i]));
        high = larger(high, key_of(list.scores[i]));
      }
    }
    return std::pair(low, high);
  });
}

// On the `threads`, if there are any. Each step of the recursion settles some more of the keys' bits.
uint64_t count_halves(Simd simd, const Lists& lists, Context* threads) {
  const auto for_each = [threads](size_t count, const auto& body) {
    const auto some = [&](size_t begin, size_t end, int /*thread*/) {
      for (size_t i = begin; i < end; ++i) body(i);
    };
    threads != nullptr ? threads->parallel_blocks(count, divide_up(count, 32), some) : some(0, count, 0);
  };
  constexpr size_t kFewScores = 24;
  constexpr size_t kMostRanges = 512;
  if (std::min(lists[0].size, lists[1].size) <= kFewScores) return compare_all(simd, lists);
  const auto [low, high] = find_extremes(simd, lists);
  if (low == high) return lists[0].size * lists[1].size;

  const size_t most_ranges = std::clamp<size_t>((lists[0].size + lists[1].size) / 8, 4, kMostRanges);
  int shift = 0;
  while ((high - low) >> shift >= most_ranges) ++shift;
  const auto range_of = [first = low, shift](double score) { return (key_of(score) - first) >> shift; };
  const size_t ranges = ((high - low) >> shift) + 1;

  // Once a list is dealt, its range r is from starts[r] up to starts[r + 1].
  std::array<std::array<uint32_t, kMostRanges + 2>, 2> all_starts;
  for_each(2, [&](size_t side) {
    const List list = lists[side];
    uint32_t* starts = all_starts[side].data();
    std::fill_n(starts, ranges + 2, 0);
    for (size_t i = 0; i < list.size; ++i) ++starts[range_of(list.scores[i]) + 2];
    std::partial_sum(starts, starts + ranges + 2, starts);
    for (size_t i = 0; i < list.size; ++i) list.spare[starts[range_of(list.scores[i]) + 1]++] = list.scores[i];
  });

  std::array<uint64_t, kMostRanges> halves;
  for_each(ranges, [&](size_t r) {
    const auto part = [&](size_t side) {
      const uint32_t start = all_starts[side][r];
      return List{lists[side].spare + start, lists[side].scores + start, all_starts[side][r + 1] - start};
    };
    halves[r] = 2 * part(1).size * all_starts[0][r] + count_halves(simd, {part(0), part(1)}, nullptr);
  });
  return std::accumulate(halves.begin(), halves.begin() + ranges, uint64_t{0});
}

}  // namespace

uint64_t count_ordered_halves(Context& context, Span<double> negatives, Span<double> positives) {
  const Buffer<double> spare(negatives.size() + positives.size());
  const Lists lists{List{negatives.data(), spare.data(), negatives.size()},
                    List{positives.data(), spare.data() + negatives.size(), positives.size()}};
  return count_halves(context.simd(), lists, &context);
}

}  // namespace histboost::auc
