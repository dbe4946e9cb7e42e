#include "core/base/sort.h"

#include "core/base/vectors.h"

namespace histboost {
namespace {

constexpr int kDigits = 3;
constexpr int kRadixBits = 11;
constexpr size_t kRadix = size_t{1} << kRadixBits;

double value_of(double item) { return item; }
double value_of(const WeightedValue& item) { return item.value; }

// The leading bits of a double, changed so that they order as integers.
uint64_t key_of(double value) {
  const auto bits = bit_cast<int64_t>(value);
  return static_cast<uint64_t>(bits ^ ((bits >> 63) | INT64_MIN)) >> (64 - kDigits * kRadixBits);
}

size_t digit_of(double value, int place) { return (key_of(value) >> (place * kRadixBits)) % kRadix; }

constexpr size_t kBatch = 8;

// Calls visit(batch) with copies of the items, a few at a time. Many virtual machines let no load pass a store whose
// address is not yet known, so reading several items before writing any is much the quicker way.
template <class Item, class Visit>
void in_batches(const std::vector<Item>& items, const Visit& visit) {
  const Item* next = items.data();
  for (size_t batches = items.size() / kBatch; batches > 0; --batches) {
    std::array<Item, kBatch> batch;
    HB_UNROLL for (Item& item : batch) item = *next++;
    visit(batch);
  }
  for (size_t left = items.size() % kBatch; left > 0; --left) visit(std::array<Item, 1>{*next++});
}

// Finishes sorting items that are in order of key(item) already.
template <class Item, class Before, class Key>
void sort_ties(std::vector<Item>& items, const Before& before, const Key& key) {
  for (auto at = items.begin(); (at = std::is_sorted_until(at, items.end(), before)) != items.end();) {
    const auto differs = [&, own = key(*at)](const Item& item) { return key(item) != own; };
    const auto first = std::find_if(std::make_reverse_iterator(at), items.rend(), differs).base();
    at = std::find_if(at, items.end(), differs);
    std::sort(first, at, before);
  }
}

}  // namespace

template <class Item>
void radix_sort(std::vector<Item>& items) {
  const auto before = [](const Item& a, const Item& b) { return value_of(a) < value_of(b); };
  if (items.size() < kRadix / 4) return std::sort(items.begin(), items.end(), before);

  std::array<std::array<uint32_t, kRadix>, kDigits> counts{};
  in_batches(items, [&](const auto& batch) {
    HB_UNROLL for (const Item& item : batch) {
      HB_UNROLL for (int place = 0; place < kDigits; ++place)++ counts[place][digit_of(value_of(item), place)];
    }
  });
  std::vector<Item> other(items.size());
  for (int place = 0; place < kDigits; ++place) {
    auto& next = counts[place];
    if (next[digit_of(value_of(items[0]), place)] == items.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    in_batches(items, [&next, place, to = other.data()](const auto& batch) {
      std::array<uint32_t, kBatch> places;
      HB_UNROLL for (size_t i = 0; i < batch.size(); ++i) places[i] = next[digit_of(value_of(batch[i]), place)]++;
      HB_UNROLL for (size_t i = 0; i < batch.size(); ++i) to[places[i]] = batch[i];
    });
    items.swap(other);
  }

  // What is left out of order shares a key, and is seldom more than a pair.
  sort_ties(items, before, [](const Item& item) { return key_of(value_of(item)); });
}

template void radix_sort(std::vector<double>&);
template void radix_sort(std::vector<WeightedValue>&);

// A sample sort, into ranges of about equal size that are each small enough to be sorted in a thread's cache.
void sort_totally(Context& context, std::vector<WeightedValue>& items) {
  constexpr size_t kRangeItems = 32768;
  constexpr size_t kMostRanges = 256;
  constexpr size_t kSamplesEach = 16;
  const auto sort = [](std::vector<WeightedValue>& some) {
    radix_sort(some);
    sort_ties(some, std::less(), [](const WeightedValue& item) { return item.value; });
  };
  if (items.size() < 2 * kRangeItems) return sort(items);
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
    sort(parts[r]);
    std::copy(parts[r].begin(), parts[r].end(), items.data() + starts[r]);
  });
}

void place_by_counting(Simd simd, Span<const double> keys, uint8_t* places) {
  constexpr size_t kLanes = vec::kLanes<double>;
  constexpr size_t kVectors = 4;
  constexpr size_t kAtOnce = kVectors * kLanes;
  std::array<double, kMostCountedKeys + kAtOnce> padded;
  std::array<uint8_t, kMostCountedKeys> ties{};
  std::fill_n(std::copy(keys.begin(), keys.end(), padded.begin()), kAtOnce, 0);
  vectorised(simd, [&, keys, places] {
    for (size_t first = 0; first < keys.size(); first += kAtOnce) {
      vec::Doubles own[kVectors];
      vec::Int64s below[kVectors] = {};
      HB_UNROLL for (size_t v = 0; v < kVectors; ++v) memcpy(&own[v], &padded[first + v * kLanes], sizeof own[v]);
      for (const double other : keys) {
        HB_UNROLL for (size_t v = 0; v < kVectors; ++v) below[v] -= other < own[v];
      }
      std::array<int64_t, kAtOnce> ranks;
      HB_UNROLL for (size_t v = 0; v < kVectors; ++v) memcpy(&ranks[v * kLanes], &below[v], sizeof below[v]);
      for (size_t i = 0; i < kAtOnce && first + i < keys.size(); ++i) {
        places[first + i] = static_cast<uint8_t>(ranks[i] + ties[ranks[i]]++);
      }
    }
  });
}

}  // namespace histboost
