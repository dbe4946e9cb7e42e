#include "core/data/total_sort.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/data/radix_sort.h"

namespace histboost {
namespace {

constexpr auto before = [](const WeightedValue& a, const WeightedValue& b) {
  return a.value < b.value || (a.value == b.value && a.weight < b.weight);
};

}  // namespace

void sort_totally(std::vector<WeightedValue>& items) {
  radix_sort(items);
  for (auto at = items.begin(); (at = std::is_sorted_until(at, items.end(), before)) != items.end();) {
    const auto differs = [value = at->value](const WeightedValue& item) { return item.value != value; };
    const auto first = std::find_if(std::make_reverse_iterator(at), items.rend(), differs).base();
    at = std::find_if(at, items.end(), differs);
    std::sort(first, at, before);
  }
}

// Deals the items into ranges of about equal size, each small enough to be sorted in a thread's cache.
void sort_totally(Context& context, std::vector<WeightedValue>& items) {
  constexpr size_t kRangeItems = 32768;
  constexpr size_t kMostRanges = 256;
  constexpr size_t kSamplesEach = 16;
  if (items.size() < 2 * kRangeItems) return sort_totally(items);
  size_t ranges = 2;
  while (ranges < kMostRanges && ranges * kRangeItems < items.size()) ranges *= 2;

  std::vector<double> sample(ranges * kSamplesEach);
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = items[i * items.size() / sample.size()].value;
  radix_sort(sample);
  std::vector<double> floors(ranges);
  for (size_t r = 0; r < ranges; ++r) floors[r] = sample[r * kSamplesEach];

  // Each block of items has its own place in each range.
  const size_t block = divide_up(items.size(), ranges);
  std::vector<uint8_t> range_of(items.size());
  std::vector<std::vector<size_t>> places(ranges, std::vector<size_t>(ranges));
  context.parallel_blocks(items.size(), block, [&](size_t begin, size_t end, int) {
    std::vector<size_t>& counts = places[begin / block];
    for (size_t i = begin; i < end; ++i) {
      size_t r = 0;
      for (size_t step = ranges / 2; step > 0; step /= 2) r += step * (items[i].value >= floors[r + step]);
      range_of[i] = static_cast<uint8_t>(r);
      ++counts[r];
    }
  });
  std::vector<std::vector<WeightedValue>> parts(ranges);
  context.parallel_for(ranges, [&](size_t r, int) {
    size_t size = 0;
    for (std::vector<size_t>& next : places) size += std::exchange(next[r], size);
    parts[r].resize(size);
  });
  context.parallel_blocks(items.size(), block, [&](size_t begin, size_t end, int) {
    std::vector<size_t>& next = places[begin / block];
    for (size_t i = begin; i < end; ++i) parts[range_of[i]][next[range_of[i]]++] = items[i];
  });

  std::vector<size_t> starts(ranges);
  for (size_t r = 1; r < ranges; ++r) starts[r] = starts[r - 1] + parts[r - 1].size();
  context.parallel_for(ranges, [&](size_t r, int) {
    sort_totally(parts[r]);
    std::copy(parts[r].begin(), parts[r].end(), items.data() + starts[r]);
  });
}

}  // namespace histboost
