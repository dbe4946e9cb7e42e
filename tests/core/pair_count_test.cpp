#include "core/metric/pair_count.h"

#include <gtest/gtest.h>

#include "core/base/random.h"

namespace histboost {

TEST(PairCount, EqualsAComparisonOfEveryPair) {
  const std::vector<std::function<double(double)>> shapes{
      [](double u) { return u; },
      [](double u) { return std::floor(u * 7); },                                 // ties
      [](double u) { return u < 0.4 ? 0.0 : (u < 0.8 ? -0.0 : u - 0.9); },        // both zeros
      [](double u) { return u < 0.1 ? -kInfinity : (u > 0.9 ? kInfinity : u); },  // the whole range
      [](double u) { return u < 0.01 ? -1e300 : 1 + u * 0x1p-45; },               // neighbours, and an outlier
      [](double u) { return math::exp(1400 * u - 700); }};
  Context context({2});
  uint64_t draws = 0;
  for (const auto& shape : shapes) {
    for (const auto& [first, second] : {std::pair(0, 5), {3, 900}, {900, 30}, {700, 1100}}) {
      std::vector<double> negatives(first), positives(second);
      for (double& score : negatives) score = shape(Random(1).uniform(draws++));
      for (double& score : positives) score = shape(Random(1).uniform(draws++));
      uint64_t halves = 0;
      for (const double low : negatives) {
        for (const double high : positives) halves += high > low ? 2 : high == low;
      }
      EXPECT_EQ(auc::count_ordered_halves(context, negatives, positives), halves);
    }
  }
}

}  // namespace histboost
