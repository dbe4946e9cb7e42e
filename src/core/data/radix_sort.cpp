#include "core/data/radix_sort.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "core/base/math.h"
#include "core/data/quantiles.h"

namespace histboost {
namespace {

constexpr int kDigits = 3;
constexpr int kDigitBits = 11;
constexpr size_t kRadix = size_t{1} << kDigitBits;

double value_of(double item) { return item; }
double value_of(const WeightedValue& item) { return item.value; }

// The leading bits of a double, changed so that they order as integers.
uint64_t key_of(double value) {
  const auto bits = bit_cast<int64_t>(value);
  return static_cast<uint64_t>(bits ^ ((bits >> 63) | INT64_MIN)) >> (64 - kDigits * kDigitBits);
}

size_t digit_of(double value, int place) { return (key_of(value) >> (place * kDigitBits)) % kRadix; }

}  // namespace

template <class Item>
void radix_sort(std::vector<Item>& items) {
  const auto before = [](const Item& a, const Item& b) { return value_of(a) < value_of(b); };
  if (items.size() < kRadix / 4) return std::sort(items.begin(), items.end(), before);

  std::array<std::array<uint32_t, kRadix>, kDigits> counts{};
  for (const Item& item : items) {
#pragma GCC unroll 3
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit_of(value_of(item), place)];
  }
  std::vector<Item> other(items.size());
  for (int place = 0; place < kDigits; ++place) {
    auto& next = counts[place];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (const Item& item : items) other[next[digit_of(value_of(item), place)]++] = item;
    items.swap(other);
  }

  // What is left out of order shares a key, and is seldom more than a pair.
  for (auto at = items.begin(); (at = std::is_sorted_until(at, items.end(), before)) != items.end();) {
    const auto differs = [key = key_of(value_of(*at))](const Item& item) { return key_of(value_of(item)) != key; };
    const auto first = std::find_if(std::make_reverse_iterator(at), items.rend(), differs).base();
    at = std::find_if(at, items.end(), differs);
    std::sort(first, at, before);
  }
}

template void radix_sort(std::vector<double>&);
template void radix_sort(std::vector<WeightedValue>&);

}  // namespace histboost
