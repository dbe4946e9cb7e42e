#include "support.h"

namespace histboost {
namespace {

// Two trees of one split, on a number and on a set of categories.
Forest two_stumps() {
  Forest forest(2, 1);
  forest.append({0, 1, 1, {{1, 2, 0, true, 0.5, false, {}, 3, 10}, {}, {}}, {0, -1, 1}});
  forest.append({0, 1, 0.5, {{1, 2, 1, false, 0, true, {1, 4}, 2, 10}, {}, {}}, {0, -2, 2}});
  return forest;
}

TEST(Forest, LaysTreesOutOneAfterAnother) {
  const Forest forest = two_stumps();
  const Forest::Arrays& at = forest.arrays();
  EXPECT_THAT(to_vector(at.size.view()), testing::ElementsAre(3, 3));
  EXPECT_THAT(to_vector(at.value.view()), testing::ElementsAre(0, -1, 1, 0, -2, 2));
  EXPECT_THAT(to_vector(at.category_count.view()), testing::ElementsAre(-1, -1, -1, 2, -1, -1));
  EXPECT_THAT(forest[1].nodes[0].categories, testing::ElementsAre(1, 4));
  EXPECT_EQ(forest[1].weight, 0.5);
}

TEST(Forest, ASliceIsTheModelOfFewerRoundsAndAppendingRestoresTheRest) {
  Rows rows = mixed_rows(0, 300, FeatureKind::code);
  for (const char* strategy : {"one_output_per_tree", "multi_output_tree"}) {
    const Params params{{"objective", "multi:softprob"}, {"num_class", 3}, {"multi_strategy", strategy}};
    const Model model = train(params, rows, 5);
    ASSERT_GT(model.forest.arrays().categories.size(), 0U);
    std::vector<int32_t> first(2 * model.trees_per_round());
    std::iota(first.begin(), first.end(), 0);

    Forest part = model.forest.slice(first);
    EXPECT_EQ(fields_of(part), fields_of(train(params, rows, 2).forest));
    model.forest.for_each(part.size(), model.forest.size(), [&](const Tree& tree) { part.append(tree); });
    EXPECT_EQ(fields_of(part), fields_of(model.forest));
  }
}

TEST(Forest, ASliceMayReorderAndRepeat) {
  const std::vector<int32_t> chosen{1, 0, 1};
  const Forest part = two_stumps().slice(chosen);
  EXPECT_THAT(to_vector(part.weights()), testing::ElementsAre(0.5, 1, 0.5));
  EXPECT_THAT(part[2].nodes[0].categories, testing::ElementsAre(1, 4));
  EXPECT_THAT([&] { part[3]; }, refuses("trees are absent"));
}

TEST(Forest, ReadsBorrowedArraysInPlaceAndNeverChangesThem) {
  const Numbers weights{2, 3};
  Forest::Arrays arrays = two_stumps().arrays();
  arrays.weight = Span<const double>(weights);
  Forest forest(arrays, 2, 1);
  EXPECT_EQ(forest.weights().data(), weights.data());
  forest.set_weight(0, 7);
  forest.append(forest[1]);
  EXPECT_THAT(to_vector(forest.weights()), testing::ElementsAre(7, 3, 3));
  EXPECT_THAT(weights, testing::ElementsAre(2, 3));
}

TEST(Forest, NamesTheDamageInItsArrays) {
  using At = Forest::Arrays&;
  const std::vector<std::pair<const char*, void (*)(At)>> damages{
      {"differ in length", [](At at) { at.weight.edit().pop_back(); }},
      {"differ in length", [](At at) { at.value.edit().push_back(0); }},
      {"differ in length", [](At at) { at.size.edit()[1] = INT32_MAX; }},
      {"differ in length", [](At at) { at.size.edit()[1] = 1; }},
      {"has no nodes", [](At at) { at.size.edit()[0] = -3; }},
      {"categories are absent", [](At at) { at.category_count.edit()[3] = 3; }},
      {"output is out of range", [](At at) { at.output.edit()[0] = 1; }},
      {"children are out of place", [](At at) { at.left.edit()[0] = 0; }},
      {"children are out of place", [](At at) { at.right.edit()[0] = 1; }},
      {"children are out of place", [](At at) { at.right.edit()[3] = 3; }},
      {"column is out of range", [](At at) { at.feature.edit()[3] = 2; }},
      {"column is out of range", [](At at) { at.feature.edit()[0] = -1; }},
      {"not a number", [](At at) { at.threshold.edit()[0] = kNaN; }},
      {"categories are invalid", [](At at) { at.categories.edit()[0] = 4; }},
      {"categories are invalid", [](At at) { at.categories.edit()[0] = -1; }}};
  for (const auto& [words, damage] : damages) {
    Forest::Arrays arrays = two_stumps().arrays();
    damage(arrays);
    EXPECT_THAT([&] { Forest(arrays, 2, 1).for_each(0, 2, [](const Tree&) {}); }, refuses(words));
  }
}

TEST(Model, ItsPartsMustFitEachOther) {
  Rows rows = mixed_rows(0, 50);
  Model trees = train({}, rows, 2);
  trees.rounds = 3;
  EXPECT_THAT([&] { Predictor{trees}; }, refuses("trees do not match its rounds"));
  Model linear = train({{"booster", "gblinear"}}, rows, 2);
  linear.coefficients.pop_back();
  EXPECT_THAT([&] { Predictor{linear}; }, refuses("coefficients do not match"));
}

}  // namespace
}  // namespace histboost
