#include "core/data/orders.h"

#include <cmath>
#include <numeric>

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/base/sort.h"

namespace histboost {
namespace {

// A stratum has as many buckets as items, and an item's draw says which of them it is in.
Buffer<uint32_t> find_buckets(Context& context, Span<const double> draws, Span<const int32_t> strata) {
  const size_t count = draws.size();
  if (!strata.empty() && strata.size() != count) fail("Each row must have a stratum, if any has.");
  std::vector<uint32_t> firsts(2);  // by stratum
  for (const size_t stratum : strata) {
    if (stratum > count) fail("A stratum is out of range.");
    if (stratum + 2 > firsts.size()) firsts.resize(stratum + 2);
    ++firsts[stratum + 1];
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  firsts.back() = static_cast<uint32_t>(count);
  Buffer<uint32_t> buckets(count);
  context.parallel_blocks(count, 16384, [&](size_t begin, size_t end, int) {
    for (size_t item = begin; item < end; ++item) {
      if (!(draws[item] >= 0 && draws[item] <= 1)) fail("A draw must be from 0 to 1.");
      const size_t stratum = strata.empty() ? 0 : strata[item];
      const uint32_t size = firsts[stratum + 1] - firsts[stratum];
      buckets[item] = firsts[stratum] + smaller(static_cast<uint32_t>(draws[item] * size), size - 1);
    }
  });
  return buckets;
}

// Fills in the part of the `order` that has the items of `count` buckets, from the `first`.
void order_buckets(Span<const double> draws, Span<const uint32_t> buckets, size_t first, size_t count,
                   Span<int32_t> order) {
  const Buffer<int32_t> all(buckets.size() + 1);  // of which only the start is touched
  size_t found = 0, before = 0;
  for (size_t item = 0; item < buckets.size(); ++item) {
    all[found] = static_cast<int32_t>(item);
    found += buckets[item] - first < count;
    before += buckets[item] < first;
  }
  const Span<const int32_t> items(all.data(), found);
  std::vector<uint32_t> next(count + 1);
  for (const int32_t item : items) ++next[buckets[item] - first + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  int32_t* const out = order.data() + before;
  for (const int32_t item : items) out[next[buckets[item] - first]++] = item;
  for (size_t bucket = 0, begin = 0; bucket < count; begin = next[bucket++]) {
    for (size_t last = begin + 1; last < next[bucket]; ++last) {
      for (size_t at = last; at > begin && draws[out[at]] < draws[out[at - 1]]; --at) std::swap(out[at], out[at - 1]);
    }
  }
}

struct HashedRow {
  uint64_t hash;
  int32_t row;
};

// Drops the rows that are alone in their slot of a table, since no other can have the same hash.
void drop_lone_rows(std::vector<HashedRow>& rows) {
  int shift = 60;
  while (UINT64_MAX >> shift < 8 * rows.size()) --shift;
  std::vector<uint8_t> marks((UINT64_MAX >> shift) + 1);  // 1 for one row, and 3 for more
  for (HashedRow& own : rows) {
    own.hash = Random(own.hash).bits(0);
    marks[own.hash >> shift] = (2 * marks[own.hash >> shift] + 1) & 3;
  }
  size_t kept = 0;
  for (const HashedRow own : rows) rows[kept] = own, kept += marks[own.hash >> shift] == 3;
  rows.resize(kept);
}

}  // namespace

// A bucket sort, in which each thread takes a range of the buckets.
void order_by_draws(Context& context, Span<const double> draws, Span<const int32_t> strata, Span<int32_t> order) {
  context.shrink_for(draws.size(), 32768);
  const Buffer<uint32_t> buckets = find_buckets(context, draws, strata);
  context.parallel_blocks(draws.size(), draws.size() / context.threads() + 1, [&](size_t begin, size_t end, int) {
    order_buckets(draws, buckets, begin, end - begin, order);
  });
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

std::vector<int32_t> rows_that_may_match(Span<const DenseColumn> columns, size_t rows) {
  std::vector<HashedRow> left(rows);
  for (size_t row = 0; row < rows; ++row) left[row].row = static_cast<int32_t>(row);
  const auto add_to_hashes = [&](const auto* values) {
    for (HashedRow& own : left) {
      const double value = static_cast<double>(values[own.row]) + 0.0;  // which makes a negative zero positive
      own.hash = Random(own.hash).bits(std::isnan(value) ? 1 : bit_cast<uint64_t>(value));
    }
  };
  for (size_t done = 1; done <= columns.size() && !left.empty(); ++done) {
    std::visit(add_to_hashes, columns[done - 1]);
    if (done % 4 == 1) drop_lone_rows(left);
  }
  for (int pass = 0; pass < 3; ++pass) drop_lone_rows(left);
  std::vector<int32_t> found(left.size());
  std::transform(left.begin(), left.end(), found.begin(), [](HashedRow own) { return own.row; });
  return found;
}

}  // namespace histboost
