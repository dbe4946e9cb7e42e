#include "core/data/orders.h"

#include <numeric>

#include "core/base/error.h"
#include "core/base/sort.h"

namespace histboost {

// A bucket sort. A stratum has as many buckets as items, and a draw says which of them an item is in.
void order_by_draws(Span<const double> draws, Span<const int32_t> strata, Span<int32_t> order) {
  const size_t count = draws.size();
  if (count == 0) return;
  const auto is_draw = [](double draw) { return draw >= 0 && draw <= 1; };
  const auto is_stratum = [count](int32_t stratum) { return static_cast<size_t>(stratum) <= count; };
  if (!std::all_of(draws.begin(), draws.end(), is_draw) || !std::all_of(strata.begin(), strata.end(), is_stratum) ||
      !(strata.empty() || strata.size() == count)) {
    fail("Each row must have a draw from 0 to 1, and a stratum if any has.");
  }
  std::vector<uint32_t> firsts(2 + (strata.empty() ? 0 : *std::max_element(strata.begin(), strata.end())));
  for (const int32_t stratum : strata) ++firsts[stratum + 1];
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  firsts.back() = static_cast<uint32_t>(count);
  const auto bucket_of = [&](size_t item) {
    const size_t stratum = strata.empty() ? 0 : strata[item];
    const uint32_t size = firsts[stratum + 1] - firsts[stratum];
    return firsts[stratum] + smaller(static_cast<uint32_t>(draws[item] * size), size - 1);
  };

  std::vector<uint32_t> ends(count + 1);  // which start as the buckets' starts
  for (size_t item = 0; item < count; ++item) ++ends[bucket_of(item) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (size_t item = 0; item < count; ++item) order[ends[bucket_of(item)]++] = static_cast<int32_t>(item);

  // Only buckets of several items are left to sort, and listing them first saves a mispredicted branch for each.
  size_t crowded = 0;
  std::vector<std::pair<uint32_t, uint32_t>> buckets(count / 2 + 1);
  for (uint32_t bucket = 0, begin = 0; bucket < count; begin = ends[bucket++]) {
    buckets[crowded] = {begin, ends[bucket]};
    crowded += ends[bucket] - begin > 1;
  }
  for (const auto& [begin, end] : Span(buckets.data(), crowded)) {
    for (uint32_t next = begin + 1; next < end; ++next) {
      for (uint32_t at = next; at > begin; --at) {
        const int32_t a = order[at - 1], b = order[at];
        const int32_t swap = (a ^ b) & -static_cast<int32_t>(draws[b] < draws[a]);
        order[at - 1] = a ^ swap, order[at] = b ^ swap;
        if (at > begin + 2 && swap == 0) break;
      }
    }
  }
}

std::vector<double> sort_and_rank(Span<const double> values, Span<double> ranks) {
  std::vector<WeightedValue> present;  // with each one's place instead of a weight
  present.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) present.push_back({values[i], static_cast<double>(i)});
  }
  radix_sort(present);
  std::vector<double> sorted(present.size());
  std::transform(present.begin(), present.end(), sorted.begin(), [](WeightedValue own) { return own.value; });
  std::fill(ranks.begin(), ranks.end(), 0);
  for (size_t first = 0, end = 0; !ranks.empty() && first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end] == sorted[first]) ++end;
    const double rank = (static_cast<double>(first + end) - static_cast<double>(sorted.size())) / 2;
    for (size_t i = first; i < end; ++i) ranks[static_cast<size_t>(present[i].weight)] = rank;
  }
  return sorted;
}

}  // namespace histboost
