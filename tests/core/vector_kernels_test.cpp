// The CPU's vector kernels, against the plain loops that they stand in for.

#include "core/cpu/split/score_bound.h"
#include "support.h"

namespace histboost {
namespace {

// Each number of columns has a kernel of its own, and so has each number that a tree draws.
TEST(HistogramKernels, GiveTheSameTreesAtEveryWidth) {
  constexpr size_t kRows = 600;
  std::vector<Numbers> columns;
  Numbers labels(kRows);
  for (size_t width = 1; width <= 34; ++width) {
    SCOPED_TRACE(width);
    columns.push_back(uniform_numbers(kRows, width, 0, 250));
    for (double& x : columns.back()) x = x < 9 ? kNaN : std::floor(x);
    for (size_t row = 0; row < kRows; ++row) labels[row] += columns.back()[row] > 100 ? 1 : 0;
    Schema schema{std::vector(width, FeatureKind::number)};
    schema.kinds[width / 2] = FeatureKind::code;
    Rows rows(columns, schema, labels);
    for (const double share : {1.0, 0.95, 0.5}) {
      const Params params{{"max_depth", 4}, {"colsample_bytree", share}};
      const auto forest_with = [&](Simd simd) {
        return fields_of(boost({1, simd}, {{params, schema}, {rows.dataset()}}, 3)->model().forest);
      };
      EXPECT_EQ(forest_with(best_simd()), forest_with(Simd::portable));
    }
  }
}

// A column's running sums, and a loss, over many orders of magnitude.
struct RandomNode {
  static constexpr size_t kSlots = 64;

  RandomNode(uint64_t seed, bool is_packed) : random(seed), sums(histogram.view().packed_if(is_packed)) {
    const double most = is_packed ? 24 : 44;
    const double h_size = std::exp2(most * random.uniform(0));
    const double g_size = std::exp2(most * random.uniform(1));
    const double drift = random.uniform(2) < 0.5 ? 0 : 1 - std::exp2(-20 * random.uniform(3));
    FixedPair sum;
    for (size_t slot = 0; slot < kSlots; ++slot) {
      const Random own = random.fork(slot + 100);
      const double h = own.uniform(0) < (slot == 0 ? 0.5 : 0.3) ? 0 : own.uniform(1);
      const double g = h * (drift + (1 - drift) * (2 * own.uniform(2) - 1));
      sum = sum + FixedPair{std::llround(g * g_size), std::llround(std::ceil(h * h_size))};
      if (is_packed) sums.words()[slot] = sum.g * (int64_t{1} << 32) + sum.h;
      if (!is_packed) sums.set(slot, to_sums(sum));
    }
    const auto sometimes = [&](uint64_t draw, double size) {
      return random.uniform(draw) < 0.5 ? 0 : size * std::exp2(15 * random.uniform(draw + 1) - 10);
    };
    const TreeParams params(Params{{"lambda", sometimes(4, h_size)},
                                   {"min_child_weight", sometimes(6, h_size)},
                                   {"alpha", sometimes(8, g_size)},
                                   {"max_delta_step", sometimes(10, g_size / h_size)}});
    loss = LeafLoss(params, 1, 1);
  }

  double top_score() const {
    double top = 0;
    for (size_t slot = 0; slot < kSlots; ++slot) {
      for (const GradientSum left : {sums.unpack(slot), sums.unpack(slot) - sums.unpack(0)}) {
        top = std::max(top, loss.split_score(left, sums.unpack(kSlots - 1) - left));
      }
    }
    return top;
  }

  Random random;
  cpu::Histogram histogram{kSlots, 1};
  cpu::HistogramView sums;
  LeafLoss loss;
};

TEST(ScoreBound, IsNeverBelowAScoreAndIsCloseForTheRidge) {
  if (best_simd() == Simd::portable) GTEST_SKIP() << "There is no bound without vector instructions.";
  for (uint64_t seed = 0; seed < 6000; ++seed) {
    const RandomNode node(seed, seed % 2 == 0);
    const GradientSum total = node.sums.unpack(RandomNode::kSlots - 1);
    const double bound = cpu::ScoreBound(best_simd(), node.loss, total).of(node.sums, RandomNode::kSlots);
    ASSERT_GE(bound, node.top_score()) << "Seed " << seed;
    // The allowance for rounding is large only if a side can be under a millionth of the node.
    if (node.loss.form() != LeafLoss::Form::ridge || node.loss.min_hessian() + node.loss.lambda() < 1e-6 * total.h)
      continue;
    // A split with an empty side may be counted, and scores what the node does unsplit.
    ASSERT_LE(bound, 1.003 * std::max(node.top_score(), node.loss.score(total))) << "Seed " << seed;
  }
}

TEST(ScoreBound, LeavesOutNoSlotThatReachesAScore) {
  if (best_simd() == Simd::portable) GTEST_SKIP() << "There is no bound without vector instructions.";
  size_t slots_left_out = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const RandomNode node(seed, seed % 2 == 0);
    const GradientSum total = node.sums.unpack(RandomNode::kSlots - 1);
    const double top = node.top_score();
    if (top == 0) continue;
    const auto [first, count] =
        cpu::ScoreBound(best_simd(), node.loss, total).reaching(top, node.sums, RandomNode::kSlots);
    for (size_t slot = 0; slot < RandomNode::kSlots; ++slot) {
      if (slot >= first && slot < first + count) continue;
      ++slots_left_out;
      for (const GradientSum left : {node.sums.unpack(slot), node.sums.unpack(slot) - node.sums.unpack(0)}) {
        ASSERT_LT(node.loss.split_score(left, total - left), top) << "Seed " << seed;
      }
    }
  }
  EXPECT_GT(slots_left_out, 3000 * RandomNode::kSlots / 4);
}

}  // namespace
}  // namespace histboost
