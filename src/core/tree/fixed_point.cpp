#include "core/tree/fixed_point.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace histboost {
namespace {

// The least e with x < 2^e.
int bit_length(double x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return exponent;
}

double one_digit_scale(uint32_t largest_bits) {
  const auto largest = bit_cast<float>(largest_bits);
  if (!std::isfinite(largest)) {
    fail("The gradients are not finite. Labels, weights, margins and their products must stay within 1e38.");
  }
  return std::ldexp(1.0, kDigitBits - bit_length(largest));
}

// By how many bits to refine. Each row may have been rounded down by almost a unit.
int more_bits(int64_t coarse, int64_t magnitude, int64_t rows) {
  return coarse > 0 ? std::clamp(50 - bit_length(static_cast<double>(magnitude + rows)), 0, kDigitBits) : 0;
}

}  // namespace

FixedPoint::FixedPoint(Extent extent) : g_scale_(one_digit_scale(extent.g)), h_scale_(one_digit_scale(extent.h)) {}

bool FixedPoint::refine(Span<const Tally> tallies) {
  Tally most = tallies[0];
  for (const Tally& tally : tallies) {
    most.coarse = {larger(most.coarse.g, tally.coarse.g), larger(most.coarse.h, tally.coarse.h)};
    most.magnitude = larger(most.magnitude, tally.magnitude);
    most.total.h = larger(most.total.h, tally.total.h);
  }
  const int g_bits = more_bits(most.coarse.g, most.magnitude, most.rows);
  const int h_bits = more_bits(most.coarse.h, most.total.h, most.rows);
  if (planes_ == kMostPlanes || g_bits + h_bits == 0) return false;
  g_scale_ = std::ldexp(g_scale_, g_bits);
  h_scale_ = std::ldexp(h_scale_, h_bits);
  ++planes_;
  return true;
}

}  // namespace histboost
