#include <cmath>
#include <future>

#include "core/base/file.h"
#include "core/base/simd.h"
#include "core/base/text.h"
#include "core/data/derived.h"
#include "core/format/json.h"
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
  const Simd simd = best_simd();
  const auto add_floats = [&](const Numbers& numbers) {
    const size_t count = numbers.size();
    floats.resize(std::max(floats.size(), count));
    with_type(numbers.type(), [&](auto zero) {
      using T = decltype(zero);
      for_each_lane(simd, count, [from = numbers.bytes().data(), to = floats.data()](size_t i) {
        const auto x = static_cast<float>(+format::load_big_endian<T>(from + i * sizeof(T)));
        to[i] = std::is_integral_v<T> ? x : std::isnan(x) ? 0 : x + 0;
      });
    });
    add(Span<const float>(floats.data(), count));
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

// Format 3 has the same layout. Its number stops a reader that would pass over a trend's centres, take free text or a
// later kind of derived feature for damage, or look a number up as if it were a factor's code.
bool fits_format_2(const Model& model) {
  const Schema& schema = model.schema;
  const auto is_early = [&](const DerivedFeature& feature) {
    if (is_keyed_by_value(schema, feature)) return false;
    return feature.kind <= Derivation::sum || (feature.kind <= Derivation::ratio && feature.inputs.size() == 2);
  };
  return model.centres.empty() && std::count(schema.kinds.begin(), schema.kinds.end(), FeatureKind::text) == 0 &&
         std::all_of(schema.derived.begin(), schema.derived.end(), is_early);
}

// XGBoost's R objects and Python's pickles hold the model beside its configuration.
Field top_of(const Document& document) {
  const Field top(&document);
  return top["Model"].exists() ? top["Model"] : top;
}

// Starts some work on another thread, or if that is not to be used or would not repay, leaves it until it is needed.
template <class Work>
auto start_beside(int threads, size_t bytes, Work work) {
  const bool is_shared = threads > 1 && bytes >= 1 << 17;
  return std::async(is_shared ? std::launch::async | std::launch::deferred : std::launch::deferred, std::move(work));
}

// Null, unless there is one of format 2 or later and the checksum matches.
const std::string* find_exact_state(const Field& learner) {
  const auto* state = learner["attributes"][kStateKey].get<std::string>();
  if (state == nullptr) return nullptr;
  // Before the checksum, which a later format may take otherwise.
  const std::string start = state->substr(0, 9);
  const auto number = parse_number(start.substr(0, start.find(':'))).value_or(0);
  if (number > 3) fail("It was saved by a later version of histboost. Please upgrade.");
  const auto* sum = learner["attributes"][kChecksumKey].get<std::string>();
  return number >= 2 && sum != nullptr && *sum == join_terms(term_of(*state), terms_of(learner)) ? state : nullptr;
}

ModelFile read_state(std::string_view state) {
  ModelFile file = read_native(state.substr(std::min<size_t>(state.size(), 2)));
  file.model.check_whole();
  return file;
}

// `take_state` gives what read_state() would.
template <class TakeState>
ModelFile read_with(Document document, const TakeState& take_state) {
  const Field top = top_of(document);
  if (!top["learner"].exists()) fail("It holds no model: it has no learner.");
  const Field learner = top.object("learner");
  if (find_exact_state(learner) == nullptr) {
    Model model = import_model(learner, top["version"].numbers());
    model.check_whole();
    return {std::move(model)};
  }
  // The rest is freed now, while another thread may still be reading the state.
  Document& own = Field(&document)["Model"].exists() ? document["Model"] : document;
  const Document kept = std::move(own["learner"]["attributes"]);
  document = {};
  const Field attributes(&kept, "attributes");
  ModelFile file = take_state(attributes[kStateKey].text());
  if (has_other_attributes(attributes, file.model)) import_attributes(attributes, file.model);
  return file;
}

}  // namespace

Document write_document(const Model& model, Document host, const ForXgboost& restated, int threads) {
  for (const auto& [name, value] : model.attributes) {
    if (name != kStateKey && name != kChecksumKey) continue;
    fail("The attribute \"", name, "\" cannot be saved, since its name is histboost's own.");
  }
  const Model& seen = restated.model != nullptr ? *restated.model : model;
  const bool is_barred = restated.is_barred || (seen.has_trees() && seen.has_coefficients());
  std::string state = fits_format_2(model) ? "2:" : "3:";
  auto of_state = start_beside(threads, 32 * (model.forest.arrays().left.size() + model.schema.size()), [&] {
    write_native(model, std::move(host), state);
    return term_of(state);
  });
  Document document =
      seen.intercept.empty() ? export_model(seen, is_barred) : export_model(fold_intercept(seen), is_barred);
  const std::vector<uint64_t> of_document = terms_of(Field(&document)["learner"]);
  document["learner"]["attributes"][kChecksumKey] = join_terms(of_state.get(), of_document);
  document["learner"]["attributes"][kStateKey] = std::move(state);
  return document;
}

ModelFile read_document(Document document) { return read_with(std::move(document), read_state); }

// The state comes early in a file, and is read while the trees are, and their checksum is worked out. Only then is it
// known whether the state counts, or any fault in it.
std::optional<ModelFile> read_file(std::string_view bytes, int threads) {
  const std::string_view early =
      format::is_ubjson_object(bytes) ? format::find_early_text(bytes, {"learner", "attributes"}, kStateKey) : "";
  auto from_early = start_beside(threads, early.size(), [early] { return read_state(early); });
  Document document = decode_document(bytes);
  const auto* state = top_of(document)["learner"]["attributes"][kStateKey].get<std::string>();
  if (state != nullptr && state->compare(0, 2, "e0") == 0) return std::nullopt;
  return read_with(std::move(document),
                   [&](std::string_view own) { return own == early ? from_early.get() : read_state(own); });
}

Document decode_document(std::string_view bytes) {
  return format::is_ubjson_object(bytes) ? format::read_ubjson(bytes) : format::read_json(bytes);
}

std::string save_model(const Model& model) { return write_ubjson(write_document(model)); }

Model load_model(std::string_view bytes) { return read_document(format::read_ubjson(bytes)).model; }

}  // namespace histboost::model_file
