#include <cmath>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/format/ubjson.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

// Of the exact state and of what the document says that the model is. It is taken over numbers and not their text, and
// leaves out what XGBoost may lay out otherwise when it saves a model again. Files depend on it, so it cannot change.
std::string checksum_of(const Field& learner, const std::string& exact_state) {
  uint64_t sum = 0;
  const auto add = [&](const auto& values) {
    const size_t bytes = values.size() * sizeof values[0];
    sum = Random(sum).bits(checksum({reinterpret_cast<const uint8_t*>(values.data()), bytes}));
  };
  // JSON keeps neither the sign of a zero nor the bits of a NaN.
  const auto add_floats = [&](const std::vector<double>& numbers) {
    std::vector<float> floats(numbers.begin(), numbers.end());
    for (float& x : floats) x = std::isnan(x) ? 0 : x + 0;
    add(floats);
  };
  add(exact_state);
  add(learner["objective"]["name"].text());
  add(learner["learner_model_param"]["num_feature"].text());
  for (const Field& name : learner["feature_names"].items()) add(name.text());
  std::vector<double> scores = learner["learner_model_param"]["base_score"].setting();
  scores.erase(std::unique(scores.begin(), scores.end()), scores.end());  // one may have been repeated for each output
  add_floats(scores);

  const Field booster = learner["gradient_booster"];
  const Field model = (booster["gbtree"].exists() ? booster["gbtree"] : booster)["model"];
  add_floats((booster["weight_drop"].exists() ? booster : model)["weight_drop"].numbers());
  for (const char* key : {"weights", "tree_info"}) add_floats(model[key].numbers());
  for (const Field& tree : model["trees"].items()) {
    for (const char* key : {"base_weights", "categories", "categories_sizes", "default_left", "leaf_weights",
                            "left_children", "loss_changes", "split_conditions", "split_indices", "sum_hessian"}) {
      add_floats(tree[key].numbers());
    }
  }
  return std::to_string(sum);
}

// Whether XGBoost has set or removed any, as it can while it leaves the rest as it is.
bool has_other_attributes(const Field& attributes, const Model& model) {
  const Document written = export_attributes(model);
  const auto& [keys, items] = std::get<Object>(written.value);
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto* text = attributes[keys[i]].get<std::string>();
    if (text == nullptr || *text != std::get<std::string>(items[i].value)) return true;
  }
  return attributes.items().size() != keys.size() + 2;
}

// Format 3 has the same layout. Its number stops a reader that would pass over a trend's centres, or take free text or
// a later kind of derived feature for damage.
bool fits_format_2(const Model& model) {
  const auto is_early = [](const DerivedFeature& feature) { return feature.kind <= Derivation::ratio; };
  const Schema& schema = model.schema;
  return model.centres.empty() && std::count(schema.kinds.begin(), schema.kinds.end(), FeatureKind::text) == 0 &&
         std::all_of(schema.derived.begin(), schema.derived.end(), is_early);
}

ModelFile read_unchecked(const Field& top) {
  if (!top["learner"].exists()) fail("It holds no model: it has no learner.");
  const Field learner = top.object("learner");
  const Field attributes = learner["attributes"];
  if (const auto* state = attributes[kStateKey].get<std::string>()) {
    // Before the checksum, which a later format may take otherwise.
    const auto number = parse_number(state->substr(0, std::min(state->find(':'), size_t{9}))).value_or(0);
    if (number > 3) fail("It was saved by a later version of histboost. Please upgrade.");
    const auto* sum = attributes[kChecksumKey].get<std::string>();
    if (number >= 2 && sum != nullptr && *sum == checksum_of(learner, *state)) {
      ModelFile file = read_native(std::string_view(*state).substr(2));
      if (has_other_attributes(attributes, file.model)) import_attributes(attributes, file.model);
      return file;
    }
  }
  return {import_model(learner, top["version"].numbers())};
}

}  // namespace

Document write_document(const Model& model, Document host, const ForXgboost& restated) {
  for (const auto& [name, value] : model.attributes) {
    if (name != kStateKey && name != kChecksumKey) continue;
    fail("The attribute \"", name, "\" cannot be saved, since its name is histboost's own.");
  }
  const Model& seen = restated.model != nullptr ? *restated.model : model;
  const bool is_barred = restated.is_barred || (seen.has_trees() && seen.has_coefficients());
  Document document =
      seen.intercept.empty() ? export_model(seen, is_barred) : export_model(fold_intercept(seen), is_barred);
  std::string state = (fits_format_2(model) ? "2:" : "3:") + write_native(model, std::move(host));
  std::string sum = checksum_of(Field(&document)["learner"], state);
  document["learner"]["attributes"][kChecksumKey] = std::move(sum);
  document["learner"]["attributes"][kStateKey] = std::move(state);
  return document;
}

ModelFile read_document(const Document& document) {
  // XGBoost's R objects and Python's pickles hold the model beside its configuration.
  const Field top(&document);
  ModelFile file = read_unchecked(top["Model"].exists() ? top["Model"] : top);
  file.model.check_whole();
  return file;
}

std::string save_model(const Model& model) { return write_ubjson(write_document(model)); }

Model load_model(std::string_view bytes) { return read_document(format::read_ubjson(bytes)).model; }

}  // namespace histboost::model_file
