#include "core/data/cuts.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "core/base/error.h"

namespace histboost {
namespace {

// Binary searches for several values at once and without branches, so that their loads overlap.
template <size_t kWays, class Out>
void search(const double* bounds, size_t bins, const double* values, Out* out) {
  std::array<const double*, kWays> found;
  found.fill(bounds);
  for (size_t left = bins; left > 1;) {
    const size_t half = left / 2;
#pragma GCC unroll 8
    for (size_t i = 0; i < kWays; ++i) {
      const double* probe = found[i] + half;
      found[i] = values[i] >= *probe ? probe : found[i];
    }
    left -= half;
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kWays; ++i) out[i] = static_cast<Out>(found[i] - bounds + !std::isnan(values[i]));
}

}  // namespace

FeatureCuts::FeatureCuts(bool categorical, std::vector<double> values, std::optional<double> default_value)
    : categorical_(categorical), default_value_(default_value), values_(std::move(values)) {
  const auto not_ascending = [](double a, double b) { return !(a < b); };
  // The first bound is no threshold, so it is left out of the order.
  const bool valid = categorical_ ? std::all_of(values_.begin(), values_.end(), is_category_code)
                                  : !values_.empty() && std::adjacent_find(values_.begin() + 1, values_.end(),
                                                                           not_ascending) == values_.end();
  if (!valid) fail("The matrix is damaged: its cuts are invalid.");
  if (!categorical_) return;
  for (size_t i = 0; i < bins(); ++i) {
    const auto code = static_cast<size_t>(values_[i]);
    if (code >= bins_by_code_.size()) bins_by_code_.resize(code + 1, kMissingBin);
    bins_by_code_[code] = static_cast<Bin>(i + 1);
  }
}

Bin FeatureCuts::bin(double value) const {
  Bin result = kMissingBin;
  bin({&value, 1}, &result);
  return result;
}

template <class Out>
void FeatureCuts::bin(Span<const double> values, Out* out) const {
  size_t i = 0;
  if (categorical_) {
    for (; i < values.size(); ++i) {
      const bool known = is_category_code(values[i]) && values[i] < static_cast<double>(bins_by_code_.size());
      out[i] = static_cast<Out>(known ? bins_by_code_[static_cast<int32_t>(values[i])] : kMissingBin);
    }
    return;
  }
  for (; i + 8 <= values.size(); i += 8) search<8>(values_.data(), bins(), &values[i], out + i);
  for (; i < values.size(); ++i) search<1>(values_.data(), bins(), &values[i], out + i);
}

template void FeatureCuts::bin(Span<const double>, uint8_t*) const;
template void FeatureCuts::bin(Span<const double>, uint16_t*) const;

double float32_boundary(double value) {
  if (!(std::fabs(value) < FLT_MAX)) return value;
  const auto rounded = static_cast<float>(value);
  // The neighbours are found from the bits, since nextafter() is slow and a model has many thresholds.
  const auto bits = bit_cast<uint32_t>(rounded);
  const auto below = bit_cast<float>(rounded > 0 ? bits - 1 : (bits | 0x80000000) + 1);
  const double halfway = (static_cast<double>(std::max(below, -FLT_MAX)) + rounded) / 2;
  const int64_t step = halfway > 0 ? 1 : -1;
  return bit_cast<double>(bit_cast<int64_t>(halfway) + step * (static_cast<float>(halfway) != rounded));
}

double nominal_value(double bound) {
  return std::fabs(bound) < FLT_MAX && float32_boundary(bound) == bound ? static_cast<float>(bound) : bound;
}

}  // namespace histboost
