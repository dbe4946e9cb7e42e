#pragma once

// Fixed-point gradient pairs. They are rounded to integers once a tree, so the order of additions cannot matter.
//
// The unit is a power of two that puts the largest gradient just within one 19-bit digit. A row's two digits then
// pack into one 64-bit word, and thousands of rows add up in it without overflow. When some labels or weights are huge,
// that could leave most rows with only a few units, or a group of them with none. The unit then shrinks, and the
// numbers get more digits.
// Each digit is a plane of packed words, and the same kernels sum one plane after another.
//
// If the largest |g| is 0.75 and the largest h is 0.25, the units are 2^-19 and 2^-20. One addition sums both halves:
//
//               g      h        g in units   h in units    packed word
//   row 0     0.75   0.25          393216       262144     00060000 00040000
//   row 1    -0.5    0.125        -262144       131072     fffc0000 00020000
//   sum       0.25   0.375         131072       393216     00020000 00060000

#include <array>
#include <cmath>
#include <cstdint>

#include "core/base/error.h"
#include "core/base/math.h"
#include "core/base/span.h"
#include "core/objective/gradient.h"

namespace histboost {

constexpr int kDigitBits = 19;
constexpr int kMaxPlanes = 3;

// The gradient's digit in the upper half and the hessian's, which is never negative, in the lower.
using PackedPair = int64_t;

// The most packed words whose sum still fits one.
constexpr size_t kPackedRows = (size_t{1} << (31 - kDigitBits)) - 1;

// Sums of gradients and hessians in units. They stay below 2^51, so doubles hold them exactly too.
template <class Number>
struct alignas(16) PairOf {
  Number g = 0;
  Number h = 0;

  HB_HD PairOf operator+(PairOf other) const { return {g + other.g, h + other.h}; }
  HB_HD PairOf operator-(PairOf other) const { return {g - other.g, h - other.h}; }
};

using FixedPair = PairOf<int64_t>;
using GradientSum = PairOf<double>;

HB_HD inline GradientSum to_sums(FixedPair units) { return {to_double(units.g), to_double(units.h)}; }
HB_HD inline FixedPair to_units(GradientSum sums) { return {round_to_integer(sums.g), round_to_integer(sums.h)}; }

HB_HD inline int64_t gradient_digits(PackedPair word) { return word >> 32; }
HB_HD inline int64_t hessian_digits(PackedPair word) { return word & 0xffffffff; }

// The largest magnitudes among a tree's gradients, as the bits of floats: those order as integers do, with
// infinity and NaN on top.
struct MaxGradient {
  uint32_t g = 0;
  uint32_t h = 0;

  HB_HD static MaxGradient of(float g, float h) {
    return {bit_cast<uint32_t>(g) & INT32_MAX, bit_cast<uint32_t>(h) & INT32_MAX};
  }
  // Of one row's gradients for `leaf_size` outputs, which lie `stride` apart.
  HB_HD static MaxGradient of(const Gradient* gradients, size_t stride, size_t leaf_size) {
    MaxGradient max_gradient;
    for (size_t k = 0; k < leaf_size; ++k)
      max_gradient = max_gradient + of(gradients[k * stride].g, gradients[k * stride].h);
    return max_gradient;
  }

  HB_HD bool is_zero() const { return (g | h) == 0; }
  HB_HD bool is_finite() const { return larger(g, h) < 0x7f800000; }
  void check_finite() const {
    if (is_finite()) return;
    fail("The gradients are not finite. Labels, weights, margins and their products must stay within 1e38.");
  }
  HB_HD MaxGradient operator+(MaxGradient other) const { return {larger(g, other.g), larger(h, other.h)}; }
};

// Statistics of the rounded gradients in a tree's sample, which decide whether the unit is fine enough.
struct RoundingStats {
  FixedPair total;
  FixedPair votes;        // the sums of the rows' votes
  int64_t magnitude = 0;  // the sum of |g|, which bounds every sum of g
  int64_t rows = 0;
  int64_t lost = 0;  // see FixedPoint::loses()

  static constexpr int32_t kFewUnits = 16;

  HB_HD static int64_t magnitude_of(int64_t units) { return units < 0 ? -units : units; }

  // A row votes for finer units if it came to only a few, and against if it came to more. An exact zero abstains.
  HB_HD static int64_t vote(double exact, int64_t units) {
    return exact == 0 ? 0 : (magnitude_of(units) < kFewUnits ? 1 : -1);
  }

  HB_HD RoundingStats operator+(const RoundingStats& other) const {
    return {total + other.total, votes + other.votes, magnitude + other.magnitude, rows + other.rows,
            lost + other.lost};
  }
};

class FixedPoint {
 public:
  // The one-digit format for gradients up to this size, which must be finite.
  // `leaf_hessian` is the sum of hessians from which a leaf begins to count: min_child_weight, or lambda.
  HB_HD FixedPoint(MaxGradient max_gradient, double leaf_hessian)
      : g_scale_(one_digit_scale(max_gradient.g)),
        h_scale_(one_digit_scale(max_gradient.h)),
        least_h_(static_cast<float>(smaller<double>(leaf_hessian, bit_cast<float>(max_gradient.h)) / 1024)) {}

  // Moves to finer units if enough rows need them for one of the tree's outputs, and all the sums have room. If so, the
  // rows must be rounded again.
  HB_HD bool refine(Span<const RoundingStats> output_stats) {
    RoundingStats most = output_stats[0];
    for (const RoundingStats& stats : output_stats) {
      most.votes = {larger(most.votes.g, stats.votes.g), larger(most.votes.h, stats.votes.h)};
      most.magnitude = larger(most.magnitude, stats.magnitude);
      most.total.h = larger(most.total.h, stats.total.h);
      most.lost = larger(most.lost, stats.lost);
    }
    // By chance, about one row in 100,000 has a residual of under half a unit.
    const bool loses_a_group = most.lost > 1 + most.rows / 2048;
    const int g_bits = loses_a_group || most.votes.g > 0 ? spare_bits(most.magnitude, most.rows) : 0;
    const int h_bits = loses_a_group || most.votes.h > 0 ? spare_bits(most.total.h, most.rows) : 0;
    if (planes_ == kMaxPlanes || g_bits + h_bits == 0) return false;
    g_scale_ = ldexp(g_scale_, g_bits);
    h_scale_ = ldexp(h_scale_, h_bits);
    ++planes_;
    return true;
  }

  HB_HD int planes() const { return planes_; }
  HB_HD double g_unit() const { return 1 / g_scale_; }
  HB_HD double h_unit() const { return 1 / h_scale_; }

  HB_HD int64_t round_g(double g) const { return round_to_integer(g * g_scale_); }

  // A positive hessian keeps at least one unit, so that no row with weight looks empty.
  HB_HD int64_t round_h(double h) const { return round_to_integer(h > 0 ? larger(h * h_scale_, 1.0) : 0.0); }

  // The same two in floats, for a format that is_narrow(). Scaling by a power of two is as exact in those.
  struct Narrow {
    float g_scale;
    float h_scale;

    HB_HD static int32_t to_whole(float x) { return bit_cast<int32_t>(x + 0x1.8p23F) - bit_cast<int32_t>(0x1.8p23F); }
    HB_HD int32_t round_g(float g) const { return to_whole(g * g_scale); }
    HB_HD int32_t round_h(float h) const { return larger(to_whole(h * h_scale), int32_t{h > 0}); }
    HB_HD static PackedPair pack(int32_t g, int32_t h) {
      return static_cast<PackedPair>(uint64_t{static_cast<uint32_t>(g)} << 32 | static_cast<uint32_t>(h));
    }
  };

  // Whether it has one digit, and a float holds its scales.
  HB_HD bool is_narrow() const { return planes_ == 1 && larger(g_scale_, h_scale_) <= 0x1p100; }
  HB_HD Narrow narrow() const { return {static_cast<float>(g_scale_), static_cast<float>(h_scale_)}; }

  // Whether rounding would keep a row from being learnt: its gradient comes to nothing, or its hessian to less than a
  // unit. A row with next to no hessian does not count. In classification many that are already fitted are like that,
  // and a thousand of them would not make a leaf.
  template <class Real>
  HB_HD bool loses(Real g, Real h) const {
    const bool is_g_lost = (g != 0) & (larger(g, -g) * static_cast<Real>(g_scale_) <= Real{0.5});
    return (h > static_cast<Real>(least_h_)) & (is_g_lost | (h * static_cast<Real>(h_scale_) < 1));
  }

  // Rounds one row's gradient pair, which becomes the result's `total`.
  HB_HD RoundingStats round(Gradient exact) const {
    const FixedPair units{round_g(exact.g), round_h(exact.h)};
    return {units,
            {RoundingStats::vote(exact.g, units.g), RoundingStats::vote(exact.h, units.h)},
            RoundingStats::magnitude_of(units.g),
            1,
            loses<double>(exact.g, exact.h)};
  }

  // One plane's word. Plane 0 is the least significant, and the top plane takes the sign.
  HB_HD PackedPair digits(int64_t g, int64_t h, int plane) const {
    const uint64_t mask = plane + 1 < planes_ ? (uint64_t{1} << kDigitBits) - 1 : UINT32_MAX;
    const auto digit = [&](int64_t units) { return static_cast<uint64_t>(units + kBias) >> (plane * kDigitBits); };
    return static_cast<PackedPair>(((digit(g) - digit(0)) & mask) << 32 | ((digit(h) - digit(0)) & mask));
  }

  // A sum of one plane's digits, in units.
  HB_HD static int64_t worth(int64_t digits, int plane) {
    return static_cast<int64_t>(static_cast<uint64_t>(digits) << (plane * kDigitBits));
  }

  HB_HD static FixedPair unpack(PackedPair word, int plane) {
    return {worth(gradient_digits(word), plane), worth(hessian_digits(word), plane)};
  }

 private:
  static constexpr int64_t kBias = int64_t{1} << 60;  // makes a shift unsigned, the only kind AVX2 has for 64 bits

  // The least e with x < 2^e.
  HB_HD static int bit_length(double x) {
    int exponent = 0;
    frexp(x, &exponent);
    return exponent;
  }

  HB_HD static double one_digit_scale(uint32_t largest_bits) {
    return ldexp(1.0, kDigitBits - bit_length(bit_cast<float>(largest_bits)));
  }

  // By how many bits a sum has room to grow. Each row may have been rounded down by almost a unit.
  HB_HD static int spare_bits(int64_t magnitude, int64_t rows) {
    return smaller(larger(50 - bit_length(static_cast<double>(magnitude + rows)), 0), kDigitBits);
  }

  double g_scale_;
  double h_scale_;
  float least_h_;
  int planes_ = 1;
};

// Rounded gradients, by output and within that by row.
struct Planes {
  std::array<PackedPair*, kMaxPlanes> words;
  int count;

  // The same planes, with cells counted from this one.
  Planes from(size_t first) const {
    Planes planes = *this;
    for (int plane = 0; plane < count; ++plane) planes.words[plane] += first;
    return planes;
  }

  HB_HD FixedPair units(size_t cell) const {
    static_assert(kMaxPlanes == 3);
    FixedPair sum = FixedPoint::unpack(words[0][cell], 0);
    if (count > 1) sum = sum + FixedPoint::unpack(words[1][cell], 1);
    return count > 2 ? sum + FixedPoint::unpack(words[2][cell], 2) : sum;
  }
};

}  // namespace histboost
