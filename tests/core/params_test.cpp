// Params, and whether the tables of parameters, objectives, metrics and boosters agree with each other.

#include <set>

#include "support.h"

namespace histboost {
namespace {

TEST(Params, ReadAsTheirDefaultsUntilTheyAreSet) {
  Params params;
  EXPECT_EQ(params.integer("max_depth"), 6);
  EXPECT_FALSE(params.has("seed"));
  params.set("max_depth", 2);
  params.set("grow_policy", "lossguide");
  EXPECT_EQ(params.integer("max_depth"), 2);
  EXPECT_EQ(params.choice("grow_policy"), 1U);
  EXPECT_EQ(params.given().size(), 2U);
}

TEST(Params, SomeDefaultsFollowTheBoosterOrTheObjective) {
  EXPECT_EQ(Params().number("eta"), 0.3);
  EXPECT_EQ((Params{{"booster", "gblinear"}}).number("eta"), 0.5);
  EXPECT_EQ((Params{{"booster", "gblinear"}, {"eta", 0.1}}).number("eta"), 0.1);
  EXPECT_EQ((Params{{"objective", "count:poisson"}}).number("max_delta_step"), 0.7);
}

TEST(Params, RefuseWhatIsNotDeclaredByName) {
  const std::vector<std::pair<const char*, ParamValue>> faults{
      {"depth", 3},  {"max_depth", 2.5}, {"max_depth", -1}, {"subsample", 0},       {"subsample", 1.5},
      {"eta", kNaN}, {"eta", kInfinity}, {"eta", "fast"},   {"eta", Numbers{1, 2}}, {"tree_method", "guess"}};
  for (const auto& fault : faults) EXPECT_THAT([&] { Params().set(fault.first, fault.second); }, refuses(fault.first));
}

TEST(Tables, EveryDefaultIsAllowed) {
  for (const ParamSpec& spec : param_specs()) {
    for (const ParamValue& value : {spec.fallback, spec.exception.second}) {
      if (value.empty()) continue;
      EXPECT_NO_THROW(Params().set(spec.name, value)) << spec.name;
    }
  }
}

template <class Spec>
std::multiset<std::string> names_in(const std::vector<Spec>& specs) {
  std::multiset<std::string> names;
  for (const Spec& spec : specs) names.insert(spec.name);
  return names;
}

TEST(Tables, NoNameIsDeclaredTwice) {
  std::multiset<std::string> params = names_in(param_specs());
  for (const ParamSpec& spec : param_specs()) {
    if (!spec.alias.empty()) params.insert(spec.alias);
  }
  for (const auto& names : {params, names_in(objective_kinds()), names_in(metric_specs()), names_in(booster_specs())}) {
    for (const std::string& name : names) EXPECT_EQ(names.count(name), 1U) << name;
  }
}

TEST(Tables, EveryReaderOfAParameterExists) {
  std::multiset<std::string> readers = names_in(booster_specs());
  readers.merge(names_in(objective_kinds()));
  for (const ParamSpec& spec : param_specs()) {
    if (spec.exception.first.empty()) continue;
    EXPECT_THAT(readers, testing::Contains(spec.exception.first)) << spec.name;
  }
  readers.merge(names_in(metric_specs()));
  for (const ParamSpec& spec : param_specs()) EXPECT_THAT(spec.readers, testing::IsSubsetOf(readers)) << spec.name;
}

TEST(Tables, AnObjectiveIsAReaderOfTheParametersThatItLists) {
  for (const ObjectiveKind& kind : objective_kinds()) {
    for (const std::string& name : kind.params) {
      EXPECT_THAT(param_spec(name).readers, testing::AnyOf(testing::IsEmpty(), testing::Contains(kind.name))) << name;
    }
  }
}

TEST(Tables, EveryObjectiveIsScoredByItsDefaultMetric) {
  Rows rows = mixed_rows(0, 60);
  const Numbers times = uniform_numbers(rows.size(), 1, 1, 2);
  const Numbers groups{20, 40};
  Numbers binary;
  for (const double label : rows.labels) binary.push_back(label > 0);

  for (const ObjectiveKind& kind : objective_kinds()) {
    if (kind.name == "custom") continue;
    SCOPED_TRACE(kind.name);
    EXPECT_THAT(names_in(metric_specs()), testing::Contains(kind.metric));
    Params params{{"objective", kind.name}, {"quantile_alpha", 0.3}, {"expectile_alpha", 0.3}};
    if (kind.metric == "mlogloss") params.set("num_class", 2);
    Dataset data = rows.dataset();
    data.info = {rows.size(), kind.link == "log" ? times : binary, {}, groups, times, times};
    const Numbers scores = Group({}, {{params, rows.source.schema()}, {data}, {0}}).update(2);
    ASSERT_EQ(scores.size(), 1U);
    EXPECT_TRUE(std::isfinite(scores[0]));
  }
}

}  // namespace
}  // namespace histboost
