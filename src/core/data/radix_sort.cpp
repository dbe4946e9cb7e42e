#include "core/data/radix_sort.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "core/base/math.h"

namespace histboost {
namespace {

constexpr int kDigits = 3;
constexpr int kDigitBits = 11;
constexpr size_t kRadix = size_t{1} << kDigitBits;

// The leading bits of a double, changed so that they order as integers.
uint64_t key_of(double value) {
  const auto bits = bit_cast<int64_t>(value);
  return static_cast<uint64_t>(bits ^ ((bits >> 63) | INT64_MIN)) >> (64 - kDigits * kDigitBits);
}

size_t digit_of(double value, int place) { return (key_of(value) >> (place * kDigitBits)) % kRadix; }

}  // namespace

void radix_sort(std::vector<double>& values) {
  if (values.size() < kRadix / 4) return std::sort(values.begin(), values.end());

  std::array<std::array<uint32_t, kRadix>, kDigits> counts{};
  for (const double value : values) {
#pragma GCC unroll 3
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit_of(value, place)];
  }
  std::vector<double> other(values.size());
  for (int place = 0; place < kDigits; ++place) {
    auto& next = counts[place];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (const double value : values) other[next[digit_of(value, place)]++] = value;
    values.swap(other);
  }

  // What is left out of order shares a key, and is seldom more than a pair.
  for (auto at = values.begin(); (at = std::is_sorted_until(at, values.end())) != values.end();) {
    const auto differs = [key = key_of(*at)](double value) { return key_of(value) != key; };
    const auto first = std::find_if(std::make_reverse_iterator(at), values.rend(), differs).base();
    at = std::find_if(at, values.end(), differs);
    std::sort(first, at);
  }
}

}  // namespace histboost
