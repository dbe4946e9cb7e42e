#pragma once

#include <array>

#include "core/base/context.h"

namespace histboost {

struct WeightedValue {
  double value;
  double weight;

  bool operator<(const WeightedValue& other) const {
    return value != other.value ? value < other.value : weight < other.weight;
  }
};

// Sorts doubles or WeightedValues by value alone, with no NaN. For thousands, it beats std::sort several times over.
template <class Item>
void radix_sort(std::vector<Item>& items);

// Sorts by weight too, on all threads. That order is total, so neither the items' first order nor the threads matter.
void sort_totally(Context& context, std::vector<WeightedValue>& items);

// For each of some numbers, the place of the last of some ascending keys that is not above it, or else 0. They are
// binary searches with no branch to mispredict. Each step waits on a load, so they are made together.
template <size_t kCount, class Key>
std::array<size_t, kCount> find_last_not_above(Span<const Key> keys, const Key* numbers) {
  std::array<size_t, kCount> found{};
  for (size_t left = keys.size(); left > 1; left -= left / 2) {
    HB_UNROLL for (size_t i = 0; i < kCount; ++i) {
      found[i] += left / 2 & -size_t{keys[found[i] + left / 2] <= numbers[i]};
    }
  }
  return found;
}

template <class Key>
size_t find_last_not_above(Span<const Key> keys, Key key) {
  return find_last_not_above<1>(keys, &key)[0];
}

constexpr size_t kMostCountedKeys = 256;

// Gives each key its place in ascending order, with equal keys as they come. It counts the keys below each, which for
// so few beats a quicksort's mispredicted branches.
void place_by_counting(Simd simd, Span<const double> keys, uint8_t* places);

// A stable sort by key_of(item), which is never NaN, for items that are usually few.
template <class Item, class KeyOf>
void small_sort(Simd simd, Span<Item> items, const KeyOf& key_of) {
  if (items.size() > kMostCountedKeys) {
    return std::stable_sort(items.begin(), items.end(),
                            [&](const Item& a, const Item& b) { return key_of(a) < key_of(b); });
  }
  if (items.empty()) return;
  std::array<Item, kMostCountedKeys> unsorted;
  std::array<double, kMostCountedKeys> keys;
  std::array<uint8_t, kMostCountedKeys> places;
  for (size_t i = 0; i < items.size(); ++i) keys[i] = key_of(unsorted[i] = items[i]);
  place_by_counting(simd, {keys.data(), items.size()}, places.data());
  for (size_t i = 0; i < items.size(); ++i) items[places[i]] = unsorted[i];
}

}  // namespace histboost
