#include <cmath>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/format/ubjson.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

// A file's checksum is of the exact state and of what the document says that the model is. It is taken over numbers and
// not their text, and leaves out what XGBoost may lay out otherwise when it saves a model again. Files depend on it, so
// it cannot change. It joins a term for the state and those for the document, which two threads can work out apart.
template <class Values>
uint64_t term_of(const Values& values) {
  return checksum({reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof values[0]});
}

std::string join_terms(uint64_t of_state, const std::vector<uint64_t>& of_document) {
  uint64_t sum = Random(0).bits(of_state);
  for (const uint64_t term : of_document) sum = Random(sum).bits(term);
  return std::to_string(sum);
}

std::vector<uint64_t> terms_of(const Field& learner) {
  std::vector<uint64_t> terms;
  const auto add = [&](const auto& values) { terms.push_back(term_of(values)); };
  // JSON keeps neither the sign of a zero nor the bits of a NaN.
  std::vector<float> floats;
  const auto add_floats = [&](const Numbers& numbers) {
    floats.resize(numbers.size());
    numbers.copy_to(floats.data());
    float* const x = floats.data();
    const size_t size = floats.size();
#pragma omp simd
    for (size_t i = 0; i < size; ++i) x[i] = std::isnan(x[i]) ? 0 : x[i] + 0;
    add(floats);
  };
  const auto add_doubles = [&](const std::vector<double>& values) {
    add_floats({Numbers::Form::packed, NumberType::float64, values});
  };
  const auto add_array = [&](const Field& array) {
    array.get<Numbers>() != nullptr ? add_floats(*array.get<Numbers>()) : add_doubles(array.numbers());
  };
  add(learner["objective"]["name"].text());
  add(learner["learner_model_param"]["num_feature"].text());
  for (const Field& name : learner["feature_names"].items()) add(name.text());
  std::vector<double> scores = learner["learner_model_param"]["base_score"].setting();
  scores.erase(std::unique(scores.begin(), scores.end()), scores.end());  // one may have been repeated for each output
  add_doubles(scores);

  const Field booster = learner["gradient_booster"];
  const Field model = (booster["gbtree"].exists() ? booster["gbtree"] : booster)["model"];
  add_array((booster["weight_drop"].exists() ? booster : model)["weight_drop"]);
  for (const char* key : {"weights", "tree_info"}) add_array(model[key]);
  for (const Field& tree : model["trees"].items()) {
    for (const char* key : {"base_weights", "categories", "categories_sizes", "default_left", "leaf_weights",
                            "left_children", "loss_changes", "split_conditions", "split_indices", "sum_hessian"}) {
      add_array(tree[key]);
    }
  }
  return terms;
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

// XGBoost's R objects and Python's pickles hold the model beside its configuration.
Field top_of(const Document& document) {
  const Field top(&document);
  return top["Model"].exists() ? top["Model"] : top;
}

// A small model would not repay a second thread.
constexpr size_t kLeastSharedBytes = 1 << 17;

// Nothing, unless the checksum matches. The state is read while that is worked out, so its faults have to wait.
std::optional<ModelFile> read_exact(Context& context, const Field& learner, const std::string& state,
                                    const std::string& sum) {
  std::optional<ModelFile> file;
  std::exception_ptr fault;
  std::atomic<bool> is_stale = false;
  context.shrink(state.size() < kLeastSharedBytes ? 1 : 2);
  context.parallel_for(2, [&](size_t task, int /*thread*/) {
    if (task == 0) is_stale = sum != join_terms(term_of(state), terms_of(learner));
    if (task == 0 || is_stale) return;
    try {
      file = read_native(std::string_view(state).substr(2));
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
  });
  if (is_stale) return std::nullopt;
  if (fault) std::rethrow_exception(fault);
  return file;
}

ModelFile read_unchecked(Context& context, const Field& top) {
  if (!top["learner"].exists()) fail("It holds no model: it has no learner.");
  const Field learner = top.object("learner");
  const Field attributes = learner["attributes"];
  if (const auto* state = attributes[kStateKey].get<std::string>()) {
    // Before the checksum, which a later format may take otherwise.
    const auto number = parse_number(state->substr(0, std::min(state->find(':'), size_t{9}))).value_or(0);
    if (number > 3) fail("It was saved by a later version of histboost. Please upgrade.");
    const auto* sum = attributes[kChecksumKey].get<std::string>();
    if (auto file = number >= 2 && sum != nullptr ? read_exact(context, learner, *state, *sum) : std::nullopt) {
      if (has_other_attributes(attributes, file->model)) import_attributes(attributes, file->model);
      return std::move(*file);
    }
  }
  return {import_model(learner, top["version"].numbers())};
}

}  // namespace

Document write_document(Context& context, const Model& model, Document host, const ForXgboost& restated) {
  for (const auto& [name, value] : model.attributes) {
    if (name != kStateKey && name != kChecksumKey) continue;
    fail("The attribute \"", name, "\" cannot be saved, since its name is histboost's own.");
  }
  const Model& seen = restated.model != nullptr ? *restated.model : model;
  const bool is_barred = restated.is_barred || (seen.has_trees() && seen.has_coefficients());
  Document document;
  std::string state = fits_format_2(model) ? "2:" : "3:";
  std::vector<uint64_t> of_document;
  uint64_t of_state = 0;
  context.shrink(32 * (model.forest.arrays().left.size() + model.schema.size()) < kLeastSharedBytes ? 1 : 2);
  context.parallel_for(2, [&](size_t task, int /*thread*/) {
    if (task == 0) {
      document = seen.intercept.empty() ? export_model(seen, is_barred) : export_model(fold_intercept(seen), is_barred);
      of_document = terms_of(Field(&document)["learner"]);
    } else {
      write_native(model, std::move(host), state);
      of_state = term_of(state);
    }
  });
  document["learner"]["attributes"][kChecksumKey] = join_terms(of_state, of_document);
  document["learner"]["attributes"][kStateKey] = std::move(state);
  return document;
}

ModelFile read_document(Context& context, const Document& document) {
  ModelFile file = read_unchecked(context, top_of(document));
  file.model.check_whole();
  return file;
}

bool has_format_1(const Document& document) {
  const auto* state = top_of(document)["learner"]["attributes"][kStateKey].get<std::string>();
  return state != nullptr && state->compare(0, 2, "e0") == 0;
}

std::string save_model(const Model& model) {
  Context context;
  return write_ubjson(write_document(context, model));
}

Model load_model(std::string_view bytes) {
  Context context;
  return read_document(context, format::read_ubjson(bytes)).model;
}

}  // namespace histboost::model_file
