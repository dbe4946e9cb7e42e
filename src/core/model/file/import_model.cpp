// A model from a document in XGBoost's terms.

#include <cfloat>
#include <cmath>

#include "core/base/text.h"
#include "core/model/file/parts.h"
#include "core/objective/objective.h"

namespace histboost::model_file {
namespace {

// A file can claim any of these in a few bytes, and each then costs memory.
constexpr size_t kMostFeatures = 1 << 24;
constexpr size_t kMostOutputs = 65535;
constexpr size_t kMostComplementCodes = 1 << 26;

// Settings have passed through float32, which made 0.699999988 of the user's 0.7.
std::vector<double> as_typed(std::vector<double> numbers) {
  for (double& x : numbers) x = parse_number(number_text(x, 7)).value_or(x);
  return numbers;
}

void import_objective(const Field& from, size_t classes, Model& model) {
  Params& params = model.params;
  const std::string name = import_text(from["name"]);
  const ObjectiveKind& kind = objective_kind(name == "reg:linear" ? "reg:squarederror" : name);
  // Classes under the default objective are what a custom objective leaves in a file.
  params.set("objective", classes > 1 && kind.name == "reg:squarederror" ? "custom" : kind.name);
  params.set("num_class", classes);
  for (const std::string& key : kind.params) {
    const Field setting = from[kind.file_block][key];
    if (!setting.exists() || setting.text() == kUnsetCount) continue;
    params.set(key, param_spec(key).kind == "choice" ? ParamValue(setting.text()) : as_typed(setting.setting()));
  }
  if (params.number("num_class") != classes) from["num_class"].reject("has two values");
  if (classes > 1 && kind.margins != "softmax" && params.text("objective") != "custom") {
    fail("`num_class` is for the `multi:` objectives, but `objective` is \"", name, "\".");
  }
  params.set("eval_metric", default_metrics(params));
  const std::vector<double> clicked = from["ti+"].floats();
  const std::vector<double> passed_over = clicked.empty() ? clicked : from["tj-"].floats(clicked.size());
  for (size_t i = 0; i < clicked.size(); ++i) model.position_bias.push_back({clicked[i], passed_over[i]});
}

// In float32, as XGBoost finds them. One class or no counts put a score at the edge of its range, and there it is moved
// just inside. From 3.1 on, XGBoost keeps every probability `clamped` in that way.
std::vector<double> import_start(const Field& from, const std::string& link, size_t outputs, bool clamped) {
  std::vector<double> start = from.setting();
  if (start.size() != 1 && start.size() != outputs) from.reject("does not have a value for each output");
  start.resize(outputs, start[0]);
  for (double& x : start) {
    auto score = static_cast<float>(x);
    if (link == "logit" && score >= 0 && score <= 1 && (clamped || score == 0 || score == 1)) {
      score = std::clamp(score, 1e-6F, 1 - 1e-6F);
    }
    x = link == "logit" ? -math::log(1 / score - 1) : link == "log" ? math::log(score == 0 ? FLT_MIN : score) : score;
  }
  if (link == "expectile") ExpectileError::to_margins(start);
  for (double& x : start) {
    x = static_cast<float>(x);
    if (!std::isfinite(x)) from.reject("is out of its objective's range");
  }
  return start;
}

void import_linear(const Field& from, size_t features, Model& model) {
  const size_t outputs = model.outputs();
  const std::vector<double> weights = from["weights"].floats((features + 1) * outputs);
  for (size_t k = 0; k < outputs; ++k) {
    for (size_t f = 0; f <= features; ++f) model.coefficients.push_back(weights[f * outputs + k]);
  }
  const int32_t rounds = from["boosted_rounds"].exists() ? from["boosted_rounds"].indices(1)[0] : 1;
  if (rounds < 0) from["boosted_rounds"].reject("is negative");
  model.rounds = rounds;
  model.start = std::vector(outputs, model.start[0]);  // XGBoost ignores the others
}

std::vector<Tree> import_trees(const Field& from, const Field& weight_drop, size_t features, Model& model) {
  const Field shape = from.object("gbtree_model_param");
  const std::vector<Field> items = from["trees"].items();
  if (items.size() != shape["num_trees"].count(0, INT32_MAX)) from["trees"].reject("is not as long as stated");
  std::vector<Tree> trees;
  std::vector<Estimate> rates;
  for (const Field& item : items) {
    const Field stated = item["tree_param"]["size_leaf_vector"];
    const size_t leaf_size = std::max<size_t>(stated.count(0, kMostOutputs, 1), 1);
    if (!trees.empty() && leaf_size != trees[0].leaf_size) {
      fail("It mixes trees for one output with trees for all, which histboost cannot hold.");
    }
    if (leaf_size != 1 && leaf_size != model.outputs()) stated.reject("is not the number of outputs");
    trees.push_back(import_tree(item, leaf_size, features, rates.emplace_back()));
  }
  apply_rates(trees, rates);
  const size_t parallel = shape["num_parallel_tree"].count(1, 65535, 1);
  model.params.set("num_parallel_tree", parallel);
  if (!trees.empty() && trees[0].leaf_size > 1) model.params.set("multi_strategy", "multi_output_tree");
  const size_t per_round = model.trees_per_round();
  model.rounds = trees.size() / per_round;

  const bool is_dart = model.params.text("booster") == "dart";
  const std::vector<double> weights = is_dart ? weight_drop.floats(trees.size()) : std::vector(trees.size(), 1.0);
  const std::vector<int32_t> outputs = from["tree_info"].indices(trees.size());
  for (size_t i = 0; i < trees.size(); ++i) {
    if (trees.size() % per_round != 0 || static_cast<size_t>(outputs[i]) != i % per_round / parallel) {
      fail("Its trees do not fall into rounds that each have ", parallel, " for every output in turn.");
    }
    trees[i].output = outputs[i];
    trees[i].weight = weights[i];
  }
  return trees;
}

// Restates each set, now that the schema says how many codes there are.
Forest join_trees(std::vector<Tree> trees, const Model& model) {
  Forest forest(model.schema.size(), model.outputs());
  size_t added = 0;
  for (Tree& tree : trees) {
    for (Node& node : tree.nodes) {
      if (!node.categorical || node.missing_left) continue;
      node.categories = complement(node.categories, count_codes(model.schema, node.feature));
      added += node.categories.size();
      if (added > kMostComplementCodes) fail("Its splits have too many categories to hold.");
    }
    forest.append(std::exchange(tree, {}));
  }
  return forest;
}

}  // namespace

void import_attributes(const Field& attributes, Model& model) {
  model.attributes = {}, model.best_round = {}, model.best_score = {};
  const std::vector<Field> items = attributes.items();
  for (size_t i = 0; i < items.size(); ++i) {
    const Document key = attributes.get<Object>() ? attributes.get<Object>()->keys[i] : "";
    const std::string name = import_text(Field(&key, "attributes"));
    if (name.empty()) attributes.reject("does not name each attribute");
    if (name == kStateKey || name == kChecksumKey) continue;
    const std::string text = import_text(items[i]);
    const std::optional<double> number = parse_number(text);
    if (name == "best_score") {
      model.best_score = text == "inf" ? kInfinity : text == "-inf" ? -kInfinity : number;
    } else if (name != "best_iteration") {
      model.attributes.emplace_back(name, text);
    } else if (number >= 0 && number < model.rounds && *number == std::floor(*number)) {
      model.best_round = *number + 1;  // a slice can have kept a best round that it does not have
    }
  }
}

Model import_model(const Field& learner, const std::vector<double>& version) {
  const auto is_since = [&](double major, double minor) { return version >= std::vector{major, minor}; };
  const Field shape = learner.object("learner_model_param");
  const size_t features = shape["num_feature"].count(1, kMostFeatures);
  const size_t classes = shape["num_class"].count(0, kMostOutputs);
  const size_t outputs = std::max(classes, shape["num_target"].count(1, kMostOutputs, 1));

  Model model{{{"seed", 0}}};
  import_objective(learner.object("objective"), classes, model);
  const ObjectiveKind& objective = objective_kind(model.params.text("objective"));
  model.start = import_start(shape["base_score"], objective.link, outputs, is_since(3, 1));
  const auto* is_estimated = shape["boost_from_average"].get<std::string>();
  if (is_estimated != nullptr && *is_estimated == "0")
    model.params.set("base_score", as_typed(shape["base_score"].setting()));
  model.sorts_quantiles = objective.name == "reg:quantileerror" && outputs > 1 && is_since(3, 4);

  // Before 3.3, dart is a booster around the tree booster. From then on that one has the weights.
  const Field booster = learner.object("gradient_booster");
  const Field contents = (booster["gbtree"].exists() ? booster["gbtree"] : booster).object("model");
  const Field weight_drop = (booster["gbtree"].exists() ? booster : contents)["weight_drop"];
  const std::string name = import_text(booster["name"]);
  if (name != "gbtree" && name != "dart" && name != "gblinear") fail("There is no booster called ", name, ".");
  model.params.set("booster", name == "gbtree" && weight_drop.exists() ? "dart" : name);

  std::vector<Tree> trees;
  if (model.is_linear()) import_linear(contents, features, model);
  if (!model.is_linear()) trees = import_trees(contents, weight_drop, features, model);
  model.schema = import_schema(learner, features, trees, contents["cats"]["enc"], !is_since(3, 4));
  model.forest = join_trees(std::move(trees), model);
  import_attributes(learner["attributes"], model);
  return model;
}

}  // namespace histboost::model_file
