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
int more_bits(bool is_wanted, int64_t magnitude, int64_t rows) {
  return is_wanted ? std::clamp(50 - bit_length(static_cast<double>(magnitude + rows)), 0, kDigitBits) : 0;
}

}  // namespace

FixedPoint::FixedPoint(MaxGradient max_gradient, double leaf_hessian)
    : g_scale_(one_digit_scale(max_gradient.g)),
      h_scale_(one_digit_scale(max_gradient.h)),
      least_h_(static_cast<float>(smaller<double>(leaf_hessian, bit_cast<float>(max_gradient.h)) / 1024)) {}

bool FixedPoint::refine(Span<const RoundingStats> output_stats) {
  RoundingStats most = output_stats[0];
  for (const RoundingStats& stats : output_stats) {
    most.votes = {larger(most.votes.g, stats.votes.g), larger(most.votes.h, stats.votes.h)};
    most.magnitude = larger(most.magnitude, stats.magnitude);
    most.total.h = larger(most.total.h, stats.total.h);
    most.lost = larger(most.lost, stats.lost);
  }
  // By chance, about one row in 100,000 has a residual of under half a unit.
  const bool loses_a_group = most.lost > 1 + most.rows / 2048;
  const int g_bits = more_bits(loses_a_group || most.votes.g > 0, most.magnitude, most.rows);
  const int h_bits = more_bits(loses_a_group || most.votes.h > 0, most.total.h, most.rows);
  if (planes_ == kMaxPlanes || g_bits + h_bits == 0) return false;
  g_scale_ = std::ldexp(g_scale_, g_bits);
  h_scale_ = std::ldexp(h_scale_, h_bits);
  ++planes_;
  return true;
}

}  // namespace histboost
