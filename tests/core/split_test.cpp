// The root of a first tree, which comes from histograms, against a search that adds up the rows for every split.

#include "support.h"

namespace histboost {
namespace {

struct NaiveSearch {
  const Rows& rows;
  const std::vector<Gradient>& gradients;
  const Params& params;

  template <class Includes>
  Derivatives sum(const Includes& includes) const {
    Derivatives sum{0, 0};
    for (size_t row = 0; row < rows.size(); ++row) {
      if (includes(row)) sum = {sum.g + gradients[row].g, sum.h + gradients[row].h};
    }
    return sum;
  }
  Derivatives side(const Node& split, bool left) const {
    return sum([&](size_t row) { return goes_left(split, rows.columns[split.feature][row]) == left; });
  }
  static bool goes_left(const Node& split, double value) {
    if (std::isnan(value)) return split.missing_left;
    if (!split.categorical) return value < split.threshold;
    return (std::count(split.categories.begin(), split.categories.end(), value) > 0) != split.missing_left;
  }

  double weight(Derivatives sum) const {
    return -std::copysign(std::max(std::fabs(sum.g) - params.number("alpha"), 0.0), sum.g) /
           (sum.h + params.number("lambda"));
  }
  double score(Derivatives sum) const { return std::pow(weight(sum), 2) * (sum.h + params.number("lambda")); }
  double gain(const Node& split) const {
    const Derivatives left = side(split, true);
    const Derivatives right = side(split, false);
    if (std::min(left.h, right.h) < params.number("min_child_weight")) return 0;
    return score(left) + score(right) - score({left.g + right.g, left.h + right.h});
  }

  // Of every value as a threshold, with missing values on either side.
  double best_gain() const {
    double best = 0;
    for (int32_t feature = 0; feature < static_cast<int32_t>(rows.columns.size()); ++feature) {
      for (const double threshold : rows.columns[feature]) {
        for (const bool missing_left : {false, true}) {
          best = std::max(best, gain({1, 2, feature, missing_left, threshold, false, {}}));
        }
      }
    }
    return best;
  }
};

// Sixteenths, which fixed point holds exactly.
std::vector<Gradient> gradients_for(const Rows& rows, uint64_t seed) {
  std::vector<Gradient> gradients;
  for (size_t row = 0; row < rows.size(); ++row) {
    const Random random = Random(seed).fork(row);
    gradients.push_back({std::round(static_cast<float>(64 * random.uniform(0) - 32)) / 16,
                         std::ceil(static_cast<float>(16 * random.uniform(1))) / 16});
  }
  return gradients;
}

Tree grow_stump(Params params, Rows& rows, const std::vector<Gradient>& gradients) {
  params.set("objective", "custom");
  params.set("max_depth", 1);
  params.set("eta", 1);
  Training training{{params, rows.source.schema()}, {rows.dataset()}};
  training.objective = [&](size_t, Span<const double>, Span<Gradient> out) {
    std::copy(gradients.begin(), gradients.end(), out.begin());
  };
  return boost({}, training, 1)->model().forest[0];
}

class RootSplit : public testing::TestWithParam<Case> {};

TEST_P(RootSplit, IsTheBestOfAllThresholds) {
  const Params& params = GetParam().params;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Rows rows = mixed_rows(100 * seed, 100 * seed + 100);  // few enough that each value has a bin
    const std::vector<Gradient> gradients = gradients_for(rows, seed);
    const NaiveSearch naive{rows, gradients, params};
    const Tree tree = grow_stump(params, rows, gradients);
    ASSERT_EQ(tree.nodes.size(), 3U);
    const Node& root = tree.nodes[0];
    EXPECT_NEAR(root.gain, naive.best_gain(), 1e-9);
    EXPECT_NEAR(naive.gain(root), root.gain, 1e-9);
    for (const int32_t child : {root.left, root.right}) {
      const Derivatives sum = naive.side(root, child == root.left);
      EXPECT_EQ(tree.nodes[child].cover, sum.h);
      EXPECT_NEAR(tree.value(child), naive.weight(sum), 1e-6);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RootSplit,
                         testing::Values(Case{"hist", {}}, Case{"exact", {{"tree_method", "exact"}}},
                                         Case{"penalties", {{"lambda", 7}, {"alpha", 1.5}}},
                                         Case{"heavy_children", {{"min_child_weight", 15}}}),
                         testing::PrintToStringParamName());

// Packed counters are widened only when they fill. Here every gradient is as large as can be, and most have one sign.
// The first column shares a byte with no other, and nearly all its rows are in one bin.
TEST(RootSplitOfManyRows, HasSumsThatWouldOverflowPackedCounters) {
  constexpr size_t kRows = 40000;
  std::vector<Numbers> columns{uniform_numbers(kRows, 1), uniform_numbers(kRows, 2), uniform_numbers(kRows, 3)};
  for (double& x : columns[0]) x = x < 0.9 ? 1 : std::floor(2000 * x);
  for (const size_t f : {1, 2}) {
    for (double& x : columns[f]) x = std::floor(3 * x);
  }
  Rows rows(columns, {std::vector(3, FeatureKind::number)});
  for (const size_t telling : {0, 1}) {
    for (const float sign : {-1.0F, 1.0F}) {
      std::vector<Gradient> gradients;
      for (const double x : columns[telling])
        gradients.push_back({(x < 2 ? sign : -sign) * 1023 / 1024, 1023.0F / 1024});
      const Params params;
      const NaiveSearch naive{rows, gradients, params};
      const Tree tree = grow_stump(params, rows, gradients);
      EXPECT_EQ(tree.nodes[0].feature, telling);
      EXPECT_NEAR(tree.nodes[0].gain, naive.gain({1, 2, static_cast<int32_t>(telling), false, 1.5, false, {}}), 1e-6);
      EXPECT_EQ(tree.nodes[1].cover, naive.side(tree.nodes[0], true).h);
    }
  }
}

// With no penalty, some run of the categories in the order of their weights is the best of all sets (Fisher, 1958).
TEST(CategoricalSplit, IsTheBestOfAllSets) {
  const Params params{{"lambda", 0}};
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Rows rows({mixed_rows(100 * seed, 100 * seed + 100).columns[2]}, {{FeatureKind::code}});
    const std::vector<Gradient> gradients = gradients_for(rows, seed);
    const NaiveSearch naive{rows, gradients, params};
    double best = 0;
    for (int set = 0; set < 64; ++set) {
      Node split{1, 2, 0, false, 0, true, {}};
      for (int code = 0; code < 6; ++code) {
        if ((set >> code & 1) != 0) split.categories.push_back(code);
      }
      best = std::max(best, naive.gain(split));
    }
    const Node root = grow_stump(params, rows, gradients).nodes[0];
    EXPECT_NEAR(root.gain, best, 1e-9);
    EXPECT_NEAR(naive.gain(root), best, 1e-9);
  }
}

}  // namespace
}  // namespace histboost
