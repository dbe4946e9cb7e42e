// The core from end to end, with no R in the process and none of the tests' helpers.

#include <gtest/gtest.h>

#include "core/boost/predictor.h"
#include "core/group/group.h"
#include "core/model/file/model_file.h"

namespace histboost {

TEST(Example, TrainsSavesLoadsAndPredicts) {
  // Two columns, and a label that is 1 where the first is the larger.
  constexpr size_t kRows = 1000;
  std::vector<double> a(kRows), b(kRows), labels(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    a[row] = Random(1).uniform(row);
    b[row] = Random(2).uniform(row);
    labels[row] = a[row] > b[row] ? 1 : 0;
  }
  const Schema schema{{FeatureKind::number, FeatureKind::number}, {"a", "b"}};
  TableSource table({kRows, 2, std::vector<DenseColumn>{a.data(), b.data()}}, schema);
  const Dataset data{"the example", {kRows, labels}, &table};

  Context context;
  const Params params{{"objective", "binary:logistic"}, {"max_depth", 4}, {"eval_metric", "error"}};
  Group group({}, {Model{params, schema}, {data}, /*watched=*/{0}});
  EXPECT_LT(group.update(30).at(0), 0.01);

  const std::string file = model_file::save_model(group.model());
  Predictor predictor(model_file::load_model(file));

  table.reset();
  std::vector<double> chances(kRows);
  predictor.predict(context, {PredictRequest::Kind::responses}, *table.next(), chances);
  for (size_t row = 0; row < kRows; ++row) EXPECT_EQ(chances[row], math::sigmoid(group.margins(0)[row]));
}

}  // namespace histboost
