// A model as the document that XGBoost 3.2 would write for it.

#include <cfloat>

#include "core/base/text.h"
#include "core/model/file/parts.h"
#include "core/model/finisher.h"
#include "core/objective/objective.h"

namespace histboost::model_file {
namespace {

Numbers listed(NumberType type, const std::vector<double>& values) { return {Numbers::Form::listed, type, values}; }
Numbers packed(const std::vector<double>& values) { return {Numbers::Form::packed, NumberType::float32, values}; }

std::string setting_text(const ParamValue& value) {
  if (value.numbers.empty()) return value.empty() ? kUnsetCount : value.texts.at(0);
  std::string text;
  for (const double x : value.numbers) text += (text.empty() ? "" : ",") + number_text(x, 10);
  return value.numbers.size() == 1 ? text : "[" + text + "]";
}

// `base_score` is on the scale of the predictions. Before 3.1, XGBoost reads only a single number.
std::string export_start(const Model& model, const std::vector<size_t>& order) {
  const std::string& link = objective_kind(model.params.text("objective")).link;
  std::vector<double> scores;
  for (const size_t k : order) {
    double score = model.start[model.is_linear() ? order[0] : k];
    if (link == "logit") score = std::clamp<double>(math::sigmoid(score), FLT_MIN, 1 - 0x1p-24);
    if (link == "log") score = std::clamp<double>(math::exp(score), FLT_MIN, FLT_MAX);
    if (link == "expectile" && k > 0) score = scores.back() + ExpectileError::gap(score);
    scores.push_back(score);
  }
  for (double& score : scores) score = static_cast<float>(score);
  if (std::equal(scores.begin() + 1, scores.end(), scores.begin())) scores.resize(1);
  return setting_text(scores);
}

Document export_objective(const Model& model) {
  const ObjectiveKind& own = objective_kind(model.params.text("objective"));
  const ObjectiveKind& kind = own.stand_in.empty() ? own : objective_kind(own.stand_in);
  Document out;
  out["name"] = kind.name;
  for (const std::string& key : kind.params) {
    ParamValue value = model.params[key];
    std::sort(value.numbers.begin(), value.numbers.end());  // as outputs_by_level() has them
    out[kind.file_block][key] = setting_text(value);
    if (key != "lambdarank_unbiased" || !model.params.flag(key)) continue;
    std::vector<double> clicked, passed_over;
    for (const PositionBias& at : model.position_bias)
      clicked.push_back(at.clicked), passed_over.push_back(at.passed_over);
    out["ti+"] = packed(clicked);
    out["tj-"] = packed(passed_over);
  }
  return out;
}

Document export_linear(const Model& model, const std::vector<size_t>& order) {
  const size_t bias = model.schema.size();
  std::vector<double> weights;
  for (size_t f = 0; f <= bias; ++f) {
    for (const size_t k : order) {
      // XGBoost starts all of a linear model's outputs from the first score, so the biases take up the differences.
      weights.push_back(model.coefficients[k * (bias + 1) + f] +
                        (f == bias ? model.start[k] - model.start[order[0]] : 0));
    }
  }
  Document out;
  out["model"]["boosted_rounds"] =
      Numbers{Numbers::Form::single, NumberType::int32, {static_cast<double>(model.rounds)}};
  out["model"]["weights"] = packed(weights);
  out["name"] = "gblinear";
  return out;
}

// With its outputs in the file's `order`.
Forest restate_forest(const Model& model, const std::vector<size_t>& order) {
  const size_t per_round = model.trees_per_round(), width = model.leaf_size();
  const size_t parallel = model.params.integer("num_parallel_tree");
  Forest restated(model.schema.size(), model.outputs());
  restated.reserve(model.forest.first_node(model.forest.size()));
  for (size_t id = 0; id < model.forest.size(); ++id) {
    const size_t output = id % per_round / parallel;
    Tree tree = model.forest[width > 1 ? id : id - output * parallel + order[output] * parallel];
    if (width > 1) {
      const std::vector<double> values = tree.values;
      for (size_t i = 0; i < values.size(); ++i) tree.values[i] = values[i - i % width + order[i % width]];
    }
    restate_tree(tree, model.schema);
    restated.append(tree);
  }
  return restated;
}

Document export_forest(const Model& model, const std::vector<size_t>& order, bool is_barred) {
  if (is_barred || !suits_xgboost(model.schema)) {
    Document unknown;  // which XGBoost refuses by its name
    unknown["name"] = is_barred ? "histboost_only" : "histboost_derived_features";
    return unknown;
  }
  const size_t per_round = model.trees_per_round();
  const size_t parallel = model.params.integer("num_parallel_tree");
  if (model.forest.size() > 0 && model.forest.leaf_size() != model.leaf_size())
    fail("The model is damaged: its leaves do not match its outputs.");
  std::optional<Forest> restated;
  if (!std::is_sorted(order.begin(), order.end()) || needs_restating(model.forest, model.schema))
    restated = restate_forest(model, order);
  const Forest& forest = restated ? *restated : model.forest;
  const std::vector<double> weights(forest.weights().begin(), forest.weights().end());
  std::vector<double> outputs, round_starts{0};
  for (size_t id = 0; id < forest.size(); ++id) {
    const size_t output = id % per_round / parallel;
    outputs.push_back(output);
    if ((id + 1) % per_round == 0) round_starts.push_back(id + 1);
  }
  Document out;
  out["model"]["gbtree_model_param"]["num_parallel_tree"] = std::to_string(parallel);
  out["model"]["gbtree_model_param"]["num_trees"] = std::to_string(model.forest.size());
  out["model"]["iteration_indptr"] = listed(NumberType::int32, round_starts);
  out["model"]["tree_info"] = listed(NumberType::int32, outputs);
  out["model"]["trees"] = export_trees(forest, model.schema.size(), model.params.number("eta") / parallel);
  out["name"] = "gbtree";
  // A model keeps its weights if it goes on without dropout.
  const bool is_weighted = std::any_of(weights.begin(), weights.end(), [](double weight) { return weight != 1; });
  if (!is_weighted && model.params.text("booster") != "dart") return out;
  Document dart;
  dart["gbtree"] = std::move(out);
  dart["name"] = "dart";
  dart["weight_drop"] = listed(NumberType::float32, weights);
  return dart;
}

// None, unless the data told or some feature is split by sets.
Array export_types(const Schema& schema) {
  Array types{{schema.types.begin(), schema.types.end()}};
  for (size_t f = 0; f < schema.size(); ++f) {
    if (!schema.is_categorical(f) && !is_ordered_as_sets(schema, f)) continue;
    types.items.resize(schema.size(), "float");
    types.items[f] = "c";
  }
  return types;
}

}  // namespace

bool suits_xgboost(const Schema& schema) {
  return std::all_of(schema.derived.begin(), schema.derived.end(), [&](const DerivedFeature& feature) {
    return feature.inputs.size() == 1 && schema.kinds[feature.inputs[0]] == FeatureKind::factor;
  });
}

Document export_attributes(const Model& model) {
  Document out = Object{};
  for (const auto& [name, value] : model.attributes) out[name] = value.value_or("NA");
  if (model.best_round) out["best_iteration"] = std::to_string(*model.best_round - 1);
  if (model.best_score) out["best_score"] = number_text(*model.best_score, 17);
  return out;
}

Document export_model(const Model& model, bool is_barred) {
  // The model's output for each of the file's. From 3.4 on, XGBoost takes quantiles only in rising order.
  const std::vector<size_t> order = outputs_by_level(model.params, model.outputs());
  const int32_t classes = model.params.integer("num_class");
  Array names;
  names.items.reserve(model.schema.names.size());
  for (const Label& name : model.schema.names) names.items.emplace_back(name.value_or("NA"));
  Document out;
  Document& learner = out["learner"];
  learner["attributes"] = export_attributes(model);
  learner["feature_names"] = std::move(names);
  learner["feature_types"] = export_types(model.schema);
  learner["gradient_booster"] =
      model.is_linear() ? export_linear(model, order) : export_forest(model, order, is_barred);
  Document& shape = learner["learner_model_param"];
  shape["base_score"] = export_start(model, order);
  // Until it has a round, XGBoost takes a score that is still to be estimated for a margin, whatever the link.
  shape["boost_from_average"] = model.params.has("base_score") || model.rounds == 0 ? "0" : "1";
  shape["num_class"] = std::to_string(classes);
  shape["num_feature"] = std::to_string(model.schema.size());
  shape["num_target"] = std::to_string(classes > 1 ? 1 : model.outputs());
  learner["objective"] = export_objective(model);
  out["version"] = listed(NumberType::int32, {3, model.schema.imported && model.sorts_quantiles ? 4.0 : 2.0, 0});
  return out;
}

}  // namespace histboost::model_file
