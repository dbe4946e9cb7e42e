// A booster keeps its datasets' margins up to date by other means than the predictor's, and the two must agree.

#include "core/model/file/model_file.h"
#include "support.h"

namespace histboost {
namespace {

// DART takes trees out of the margins and puts them back, so the additions are not the predictor's.
void expect_margins(Group& group, size_t set, size_t fold, Rows& rows) {
  const Numbers expected = predict_margins(group.model(fold), rows);
  EXPECT_THAT(to_vector(group.margins(set, fold)), testing::Pointwise(testing::DoubleNear(1e-12), expected));
  EXPECT_NE(*std::min_element(expected.begin(), expected.end()), *std::max_element(expected.begin(), expected.end()));
}

class Boosting : public testing::TestWithParam<Case> {
 protected:
  Model untrained() { return {GetParam().params, rows.source.schema()}; }

  Resources resources{2};
  Rows rows = mixed_rows(0, 600);
  Rows others = mixed_rows(600, 800);
};

TEST_P(Boosting, MarginsAreTheModelsPredictionsAfterEachRound) {
  const auto group = boost(resources, {untrained(), {rows.dataset(), others.dataset()}}, 0);
  for (int round = 0; round < 4; ++round) {
    group->update();
    expect_margins(*group, 0, 0, rows);
    expect_margins(*group, 1, 0, others);
  }
}

TEST_P(Boosting, MarginsAreTheModelsPredictionsWhenItGoesOnWithOtherRows) {
  const Model earlier = train(GetParam().params, others, 2);
  const auto group = boost(resources, {earlier, {rows.dataset(), others.dataset()}}, 2);
  EXPECT_EQ(group->model().rounds, 4U);
  expect_margins(*group, 0, 0, rows);
  expect_margins(*group, 1, 0, others);
}

TEST_P(Boosting, ASavedModelGoesOnAsIfItHadNeverLeftMemory) {
  const auto go_on = [&](const Model& model) {
    return model_file::save_model(boost(resources, {model, {rows.dataset()}}, 2)->model());
  };
  const Model model = train(GetParam().params, rows, 2);
  const Model loaded = model_file::load_model(model_file::save_model(model));
  EXPECT_EQ(fields_of(loaded.forest), fields_of(model.forest));
  EXPECT_EQ(predict_margins(loaded, others), predict_margins(model, others));
  EXPECT_TRUE(go_on(loaded) == go_on(model));
}

TEST_P(Boosting, AFoldsMarginsAreThePredictionsOfAModelThatNeverSawItsTestLabels) {
  std::vector<int32_t> halves[2];
  for (size_t row = 0; row < rows.size(); ++row) halves[row % 2].push_back(static_cast<int32_t>(row));
  const std::vector<Fold> folds{{halves[0], halves[1]}, {halves[1], halves[0]}};
  const auto group = boost(resources, {untrained(), {rows.dataset()}, {}, folds}, 3);
  for (size_t fold = 0; fold < 2; ++fold) expect_margins(*group, 0, fold, rows);

  Rows changed = mixed_rows(0, rows.size());
  for (const int32_t row : halves[1]) changed.labels[row] = 2 - changed.labels[row];
  const auto again = boost(resources, {untrained(), {changed.dataset()}, {}, folds}, 3);
  EXPECT_EQ(predict_margins(again->model(0), others), predict_margins(group->model(0), others));
  EXPECT_NE(predict_margins(again->model(1), others), predict_margins(group->model(1), others));
}

TEST_P(Boosting, EachSettingsFoldsAreTheModelsThatTheyWouldBeAlone) {
  std::vector<int32_t> thirds[3];
  Rows many = mixed_rows(0, 6000);
  for (size_t row = 0; row < many.size(); ++row) thirds[row % 3].push_back(static_cast<int32_t>(row));
  const std::vector<Fold> folds{{thirds[0], thirds[1]}, {thirds[1], thirds[2]}};
  std::vector<Params> settings(3, GetParam().params);
  for (size_t i = 0; i < settings.size(); ++i) settings[i].set("eta", 0.1 + 0.2 * static_cast<double>(i));
  const auto together = boost({7}, {untrained(), {many.dataset()}, {}, folds, {}, settings}, 2);
  ASSERT_EQ(together->size(), 6U);
  for (size_t i = 0; i < together->size(); ++i) {
    const auto alone = boost({1}, {{settings[i / 2], many.source.schema()}, {many.dataset()}, {}, {folds[i % 2]}}, 2);
    EXPECT_TRUE(model_file::save_model(together->model(i)) == model_file::save_model(alone->model()));
    EXPECT_EQ(to_vector(together->margins(0, i)), to_vector(alone->margins(0)));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Boosting,
    testing::Values(
        Case{"gbtree", {}}, Case{"forest", {{"num_parallel_tree", 3}, {"subsample", 0.6}, {"colsample_bynode", 0.7}}},
        Case{"medians", {{"objective", "reg:absoluteerror"}}},
        Case{"classes", {{"objective", "multi:softprob"}, {"num_class", 3}}},
        Case{"vectors", {{"objective", "multi:softprob"}, {"num_class", 3}, {"multi_strategy", "multi_output_tree"}}},
        Case{"dart", {{"booster", "dart"}, {"rate_drop", 0.5}, {"one_drop", true}}},
        Case{"approx", {{"tree_method", "approx"}, {"objective", "count:poisson"}, {"max_bin", 16}}},
        Case{"exact", {{"tree_method", "exact"}}},
        Case{"updaters", {{"updater", std::vector<std::string>{"refresh", "prune"}}, {"subsample", 0.5}, {"gamma", 1}}},
        Case{"gblinear", {{"booster", "gblinear"}}}),
    testing::PrintToStringParamName());

TEST(Updaters, ReviseAnEarlierModelsTreesAndItsMargins) {
  const Resources resources;
  Rows rows = mixed_rows(0, 600, FeatureKind::code);
  Rows others = mixed_rows(600, 900, FeatureKind::code);
  Model earlier = train({}, rows, 3);
  earlier.params = {
      {"process_type", "update"}, {"updater", std::vector<std::string>{"refresh", "prune"}}, {"gamma", 1}};
  const auto group = boost(resources, {earlier, {others.dataset(), rows.dataset()}}, 3);
  expect_margins(*group, 0, 0, others);
  expect_margins(*group, 1, 0, rows);
  EXPECT_EQ(group->model().forest[0].nodes[0].cover, 300);
  EXPECT_LT(group->model().forest.arrays().left.size(), earlier.forest.arrays().left.size());
  EXPECT_THAT([&] { group->update(); }, refuses("3 rounds"));
}

}  // namespace
}  // namespace histboost
