// The two ways in which sums are kept from depending on the order of their terms.

#include "core/base/exact_sum.h"
#include "core/tree/fixed_point.h"
#include "support.h"

namespace histboost {
namespace {

double sum_exactly(const Numbers& terms) {
  ExactSum sum;
  for (const double term : terms) sum.add(term);
  return sum.value();
}

// Of both signs, from 1e-300 to 1e300.
Numbers wide_numbers(size_t count) {
  Numbers numbers = uniform_numbers(count, 1, -690, 690);
  for (size_t i = 0; i < count; ++i) numbers[i] = std::exp(numbers[i]) * (i % 3 == 0 ? -1 : 1);
  return numbers;
}

TEST(ExactSum, GivesBackOneTermAfterOthersCancel) {
  const Numbers others = wide_numbers(200);
  for (const double kept : {0.1, -1e-200, 5e-324, -2e-310, 1.7e308, 0.0}) {
    Numbers terms = others;
    terms.push_back(kept);
    for (const double other : others) terms.push_back(-other);
    EXPECT_EQ(sum_exactly(terms), kept);
  }
}

TEST(ExactSum, AgreesWithIntegers) {
  int64_t total = 0;
  Numbers terms;
  for (const double value : uniform_numbers(5000, 2, -0x1p50, 0x1p50)) {
    total += static_cast<int64_t>(value);
    terms.push_back(std::ldexp(std::trunc(value), -70));
  }
  EXPECT_EQ(sum_exactly(terms), std::ldexp(static_cast<double>(total), -70));
}

TEST(ExactSum, DoesNotDependOnOrderOrThreads) {
  Numbers terms = wide_numbers(50000);
  const double expected = sum_exactly(terms);
  std::sort(terms.begin(), terms.end());
  Context context({3});
  EXPECT_EQ(exact_sum(context, terms.size(), [&](size_t i) { return terms[i]; }), expected);
}

TEST(ExactSum, BlocksOfTermsAddUpAsTheyDoOneByOne) {
  Context context;
  for (const double range : {0.0, 1.0, 20.0, 60.0, 300.0}) {
    for (const double scale : {1.0, 1e-290, 1e150}) {
      Numbers terms = uniform_numbers(3000, 3, -range, range);
      for (size_t i = 0; i < terms.size(); ++i) terms[i] = std::exp(terms[i]) * scale * (i % 7 == 0 ? -1.999 : 1.999);
      // With the rounded sum taken away, only the digits that rounding hides are left.
      terms.push_back(-sum_exactly(terms));
      EXPECT_EQ(exact_sum(context, terms.size(), [&](size_t i) { return terms[i]; }), sum_exactly(terms));
    }
  }
  EXPECT_EQ(exact_sum(context, 9, [](size_t i) { return i == 4 ? -kInfinity : 1; }), -kInfinity);
  EXPECT_TRUE(std::isnan(exact_sum(context, 9, [](size_t i) { return i == 4 ? kNaN : 1; })));
}

TEST(ExactSum, TreatsInfinitiesAsAdditionDoes) {
  EXPECT_EQ(sum_exactly({1, -kInfinity, 2}), -kInfinity);
  EXPECT_TRUE(std::isnan(sum_exactly({kInfinity, 1, -kInfinity})));
  EXPECT_TRUE(std::isnan(sum_exactly({1, kNaN})));
}

// The format that a tree would take for these gradients.
FixedPoint format_for(const std::vector<Gradient>& gradients) {
  MaxGradient largest;
  for (const Gradient pair : gradients) largest = largest + MaxGradient::of(pair.g, pair.h);
  FixedPoint format(largest, 1);
  RoundingStats stats;
  do {
    stats = {};
    for (const Gradient pair : gradients) stats = stats + format.round(pair);
  } while (format.refine({&stats, 1}));
  return format;
}

// Adds up packed words a plane at a time, as the histograms do.
FixedPair packed_sum(const FixedPoint& format, const std::vector<Gradient>& gradients) {
  FixedPair sum;
  for (int plane = 0; plane < format.planes(); ++plane) {
    PackedPair word = 0;
    for (const Gradient pair : gradients) word += format.digits(format.round_g(pair.g), format.round_h(pair.h), plane);
    sum = sum + FixedPoint::unpack(word, plane);
  }
  return sum;
}

TEST(FixedPoint, PacksTheExampleInItsHeader) {
  const FixedPoint format(MaxGradient::of(0.75, 0.25), 1);
  EXPECT_EQ(format.g_unit(), 0x1p-19);
  EXPECT_EQ(format.h_unit(), 0x1p-20);
  EXPECT_EQ(format.digits(393216, 262144, 0) + format.digits(-262144, 131072, 0), 0x00020000'00060000);
}

TEST(FixedPoint, AWordHasRoomForItsRowsAtTheirLargest) {
  const float largest = std::nextafter(1.0F, 0.0F);
  for (const int sign : {-1, 1}) {
    const std::vector<Gradient> gradients(kPackedRows, {static_cast<float>(sign) * largest, largest});
    const FixedPair sum = packed_sum(format_for(gradients), gradients);
    const auto units = static_cast<int64_t>(kPackedRows << kDigitBits);
    EXPECT_EQ(sum.g, sign * units);
    EXPECT_EQ(sum.h, units);
  }
}

TEST(FixedPoint, AnOutlierAddsPlanesSoThatTheOtherRowsKeepTheirDigits) {
  for (const auto& [outlier, planes] : {std::pair(1.0F, 1), std::pair(1e6F, 2), std::pair(1e12F, 3)}) {
    std::vector<Gradient> gradients{{-outlier, outlier}};
    for (const double value : uniform_numbers(1000, 3, -1, 1)) {
      gradients.push_back({static_cast<float>(value), static_cast<float>(std::fabs(value))});
    }
    const FixedPoint format = format_for(gradients);
    EXPECT_EQ(format.planes(), planes);
    EXPECT_LT(format.g_unit(), 0.01);

    FixedPair expected;
    for (const Gradient pair : gradients) {
      const FixedPair units = format.round(pair).total;
      ASSERT_NEAR(static_cast<double>(units.g) * format.g_unit(), pair.g, format.g_unit() / 2);
      ASSERT_NEAR(static_cast<double>(units.h) * format.h_unit(), pair.h, format.h_unit());
      expected = expected + units;
    }
    EXPECT_EQ(packed_sum(format, gradients).g, expected.g);
    EXPECT_EQ(packed_sum(format, gradients).h, expected.h);
  }
}

TEST(FixedPoint, APositiveHessianKeepsAUnit) {
  const FixedPoint format(MaxGradient::of(1, 1), 1);
  EXPECT_EQ(format.round_h(1e-30), 1);
  EXPECT_EQ(format.round_h(0), 0);
}

TEST(FixedPoint, RefusesGradientsThatAreNotFinite) {
  EXPECT_THAT([] { (MaxGradient::of(1, 1) + MaxGradient::of(NAN, 1)).check_finite(); }, refuses("not finite"));
  EXPECT_THAT([] { MaxGradient::of(1, INFINITY).check_finite(); }, refuses("not finite"));
}

}  // namespace
}  // namespace histboost
