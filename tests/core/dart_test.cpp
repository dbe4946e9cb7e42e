#include "core/boost/dart.h"

#include "support.h"

namespace histboost {
namespace {

// Over 1000 rounds, how often each of three trees is dropped, whose weights are 1, 2 and 3.
void expect_drop_rates(const Params& params, const Numbers& expected) {
  Model model{params};
  model.forest = Forest(1, 1);
  for (const double weight : {1, 2, 3}) model.forest.append({0, 1, weight, {Node()}, {0}});
  Numbers rates(3);
  for (model.rounds = 0; model.rounds < 1000; ++model.rounds) {
    for (const int32_t tree : dropped_trees(model)) rates.at(tree) += 0.001;
  }
  EXPECT_THAT(rates, testing::Pointwise(testing::DoubleNear(0.05), expected));  // over three standard errors
}

TEST(Dart, DropsEachTreeAtTheRate) { expect_drop_rates({{"rate_drop", 0.4}}, {0.4, 0.4, 0.4}); }

TEST(Dart, SkipsSomeRounds) { expect_drop_rates({{"rate_drop", 0.4}, {"skip_drop", 0.5}}, {0.2, 0.2, 0.2}); }

TEST(Dart, DropsByWeight) { expect_drop_rates({{"rate_drop", 0.4}, {"sample_type", "weighted"}}, {0.2, 0.4, 0.6}); }

TEST(Dart, DropsOneByWeightWhenNoneIsDrawn) {
  expect_drop_rates({{"one_drop", true}, {"sample_type", "weighted"}}, {1.0 / 6, 2.0 / 6, 3.0 / 6});
}

}  // namespace
}  // namespace histboost
