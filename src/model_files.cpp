// Model files: their documents as R data, and whole models to and from those. See R/model-files.R.

#include <algorithm>

#include "core/format/json.h"
#include "core/format/ubjson.h"
#include "core/model/file/lightgbm.h"
#include "core/model/file/model_file.h"
#include "text.h"

using namespace histboost;
using namespace histboost::format;
using namespace histboost::model_file;
using Rcpp::Named;

namespace {

std::string_view view_of(const Rcpp::RawVector& bytes) {
  return {reinterpret_cast<const char*>(bytes.begin()), static_cast<size_t>(bytes.size())};
}

Document read_text(SEXP text) { return text == NA_STRING ? Document() : std::string(CHAR(text)); }

// A named list is an object, and any other list an array.
Document from_r(SEXP x) {
  const auto numbers = [](NumberType type, auto values) {
    return Numbers{Numbers::Form::packed, type, values.size(), [&](size_t i) { return values[i]; }};
  };
  if (Rf_isNull(x)) return {};
  if (TYPEOF(x) == REALSXP) return numbers(NumberType::float64, glue::doubles(x));
  if (TYPEOF(x) == STRSXP && Rf_xlength(x) == 1) return read_text(STRING_ELT(x, 0));
  if (TYPEOF(x) != VECSXP) return numbers(NumberType::int32, glue::integers(x));
  std::vector<Document> items(Rf_xlength(x));
  for (R_xlen_t i = 0; i < Rf_xlength(x); ++i) items[i] = from_r(VECTOR_ELT(x, i));
  SEXP keys = Rf_getAttrib(x, R_NamesSymbol);
  if (Rf_isNull(keys)) return Array{std::move(items)};
  return Object{Rcpp::as<std::vector<std::string>>(keys), std::move(items)};
}

// Makes R objects. Its frames hold nothing to destroy, so an R error may jump over them, as far as unwindProtect().
struct ToR {
  SEXP operator()(const Document& document) const { return std::visit(*this, document.value); }
  SEXP operator()(std::monostate /*null*/) const { return R_NilValue; }
  SEXP operator()(const std::string& text) const { return Rf_ScalarString(string(text)); }
  SEXP operator()(const Array& array) const { return (*this)(array.items); }

  SEXP operator()(const Object& object) const {
    SEXP result = PROTECT((*this)(object.items));
    Rf_namesgets(result, PROTECT((*this)(object.keys)));
    UNPROTECT(2);
    return result;
  }

  SEXP operator()(const Numbers& numbers) const {
    if (numbers.form() == Numbers::Form::flag) return Rf_ScalarLogical(numbers.bytes()[0]);
    const bool are_integers = fits_int32(numbers.type());
    SEXP result = Rf_allocVector(are_integers ? INTSXP : REALSXP, static_cast<R_xlen_t>(numbers.size()));
    are_integers ? numbers.copy_to(INTEGER(result)) : numbers.copy_to(REAL(result));
    return result;
  }

  // Strings and labels make a character vector, and anything else a list.
  template <class T>
  SEXP operator()(const std::vector<T>& items) const {
    constexpr bool kIsText = std::is_same_v<T, std::string> || std::is_same_v<T, Label>;
    SEXP result = PROTECT(Rf_allocVector(kIsText ? STRSXP : VECSXP, static_cast<R_xlen_t>(items.size())));
    for (R_xlen_t i = 0; i < Rf_xlength(result); ++i) {
      if constexpr (kIsText) {
        SET_STRING_ELT(result, i, string(items[i]));
      } else {
        SET_VECTOR_ELT(result, i, (*this)(items[i]));
      }
    }
    UNPROTECT(1);
    return result;
  }

  // R's strings end at a zero byte.
  static SEXP string(const std::string& text) { return Rf_mkCharCE(text.c_str(), CE_UTF8); }
  static SEXP string(const Label& label) { return label ? string(*label) : NA_STRING; }
};

template <class T>
Rcpp::RObject to_r(const T& x) {
  return Rcpp::unwindProtect([&] { return ToR()(x); });
}

template <class T>
Rcpp::RObject unless_empty(const std::vector<T>& items) {
  return items.empty() ? Rcpp::RObject() : to_r(items);
}

Rcpp::List write_schema(const Schema& schema) {
  const Rcpp::RObject kind_names = to_r(std::vector<std::string>(kFeatureKindNames.begin(), kFeatureKindNames.end()));
  const Rcpp::RObject kinds = glue::allocate(STRSXP, schema.size());
  for (size_t f = 0; f < schema.size(); ++f)
    SET_STRING_ELT(kinds, f, STRING_ELT(kind_names, static_cast<R_xlen_t>(schema.kinds[f])));
  Rcpp::List levels(schema.levels.size());
  for (R_xlen_t f = 0; f < levels.size(); ++f) levels[f] = unless_empty(schema.levels[f]);
  Rcpp::List to =
      Rcpp::List::create(Named("width") = static_cast<int>(schema.size()), Named("names") = unless_empty(schema.names),
                         Named("kinds") = kinds, Named("levels") = levels, Named("types") = unless_empty(schema.types));
  if (!schema.units.empty()) to["units"] = unless_empty(schema.units);
  if (!schema.lexicons.empty()) to["vocabularies"] = glue::write_vocabularies(schema.lexicons);
  if (!schema.data_codes.empty()) to["data_codes"] = schema.data_codes;
  if (!schema.derived.empty()) to["derived"] = glue::write_derived(schema.derived);
  if (schema.imported) to["imported"] = true;
  std::vector<int32_t> last_codes = schema.last_codes;
  std::replace(last_codes.begin(), last_codes.end(), -1, NA_INTEGER);
  if (!last_codes.empty()) to["last_codes"] = last_codes;
  return to;
}

// Each parameter is there, at its default if it was not given.
Rcpp::List write_params(const Params& params) {
  Rcpp::List to(param_specs().size());
  std::vector<std::string> names;
  for (const ParamSpec& spec : param_specs()) {
    to[static_cast<R_xlen_t>(names.size())] = glue::write_param(spec, params[spec.name]);
    names.push_back(spec.name);
  }
  to.names() = to_r(names);
  return to;
}

// The fields of a state. It leaves out the intercept, the missing value and what is special to LightGBM, so that R
// keeps them among its own data too, where earlier releases look for them. `source` is the state that it came from.
Rcpp::List write_model(const Model& model, SEXP source = R_NilValue) {
  Rcpp::List attributes;
  Object texts;
  for (const auto& [name, value] : model.attributes)
    texts.keys.push_back(name), texts.items.emplace_back(value.value_or("NA"));
  if (!texts.keys.empty()) attributes = to_r(texts);
  if (model.best_score) attributes["best_score"] = *model.best_score;
  Rcpp::List to = Rcpp::List::create(
      Named("params") = write_params(model.params), Named("schema") = write_schema(model.schema),
      Named("start") = model.start, Named("rounds") = static_cast<int>(model.rounds), Named("attributes") = attributes);
  if (model.has_coefficients()) {
    to["coefficients"] = glue::write_matrix(model.coefficients, model.schema.size() + 1, model.outputs());
  }
  if (!model.centres.empty()) to["centres"] = model.centres;
  if (model.has_trees()) to.push_back(glue::write_forest(model.forest, glue::field(source, "forest")), "forest");
  if (model.best_round) to["best_round"] = static_cast<int>(*model.best_round);
  if (model.sorts_quantiles && model.schema.imported) to["sorts_quantiles"] = true;
  if (!model.position_bias.empty()) to["position_bias"] = Rcpp::RObject(glue::write_position_bias(model.position_bias));
  return to;
}

// Adds what write_model() leaves out, for a file that has none of R's own data.
void write_rest(const Model& model, Rcpp::List& to) {
  if (!model.intercept.empty()) to["intercept"] = model.intercept;
  if (model.missing) to["missing"] = *model.missing;
  if (model.averaged_rounds > 0) to["averaged_rounds"] = static_cast<int>(model.averaged_rounds);
  if (model.sorts_quantiles) to["sorts_quantiles"] = true;
  if (!model.lightgbm) return;
  const auto flags = [](const std::vector<int32_t>& own) { return std::vector<bool>(own.begin(), own.end()); };
  Rcpp::List schema = to["schema"];
  schema["lightgbm"] = Rcpp::List::create(Named("zero_is_missing") = flags(model.lightgbm->zero_is_missing),
                                          Named("has_number_labels") = flags(model.lightgbm->has_number_labels),
                                          Named("has_large_codes") = flags(model.lightgbm->has_large_codes));
  to["schema"] = schema;
}

// With the parts that training and prediction do without, and checked but for its trees.
Model read_whole_model(SEXP state) {
  Model model = glue::read_model(state);
  model.check();
  if (SEXP best = glue::field(state, "best_round"); !Rf_isNull(best)) model.best_round = glue::count(best);
  const Document attributes = from_r(glue::field(state, "attributes"));
  const auto* object = std::get_if<Object>(&attributes.value);
  for (size_t i = 0; object != nullptr && i < object->keys.size(); ++i) {
    const Field value(&object->items[i], object->keys[i]);
    if (object->keys[i] == "best_score") model.best_score = value.numbers(1)[0];
    if (object->keys[i] != "best_score")
      model.attributes.emplace_back(object->keys[i], value.exists() ? Label(value.text()) : Label());
  }
  return model;
}

Model read_checked_model(SEXP state) {
  Model model = read_whole_model(state);
  model.check_whole();
  return model;
}

}  // namespace

// What the core would give back for a state that it had saved.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_known_fields(SEXP state) { return write_model(read_whole_model(state), state); }

// Only its parameters, but the whole state is checked all the same.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_known_params(SEXP state) { return write_params(read_checked_model(state).params); }

// `restated` is the state that XGBoost is to see, or NULL if it must refuse the file.
// [[Rcpp::export(rng = false)]]
SEXP core_save_model(SEXP state, SEXP host, SEXP restated, bool for_json, int threads) {
  std::optional<Model> other;
  if (!Rf_isNull(restated) && restated != state) other = read_checked_model(restated);
  const Document document = write_document(read_checked_model(state), from_r(host),
                                           {other ? &*other : nullptr, Rf_isNull(restated) != 0}, threads);
  const std::string json = for_json ? write_json(document) : "";
  const Rcpp::RObject result = glue::allocate(RAWSXP, for_json ? json.size() : ubjson_size(document));
  auto* bytes = reinterpret_cast<char*>(RAW(result));
  advise_huge_pages(bytes, Rf_xlength(result));
  if (for_json) std::copy(json.begin(), json.end(), bytes);
  if (!for_json) write_ubjson(document, bytes);
  return result;
}

// From a file's bytes, or its document as R data. Bytes of format 1 give NULL, since R must try to read those first.
// [[Rcpp::export(rng = false)]]
SEXP core_load_model(SEXP source, int threads) {
  const std::optional<ModelFile> file =
      TYPEOF(source) == RAWSXP ? read_file(view_of(source), threads) : read_document(from_r(source));
  if (!file) return R_NilValue;
  Rcpp::List known = write_model(file->model);
  if (!Field(&file->host).exists()) write_rest(file->model, known);
  return Rcpp::List::create(Named("known") = known, Named("host") = to_r(file->host));
}

// The fields of Differences.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_differences(SEXP state) {
  const Differences found = find_differences(glue::read_model(state, false));
  return Rcpp::List::create(Named("with_fine_splits") = found.with_fine_splits,
                            Named("with_missing_apart") = found.with_missing_apart,
                            Named("with_zero_apart") = found.with_zero_apart);
}

// The fields of a state of format 1 that has `unfolded`, as they were before its intercept was folded in.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_unfold_intercept(SEXP state, const std::vector<double>& start, const std::vector<double>& values) {
  Model model = glue::read_model(state);
  unfold_intercept(model, start, values);
  return write_model(model);
}

// The fields of LightGbmTrees.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_lightgbm_trees(const Rcpp::RawVector& bytes, SEXP features, SEXP outputs, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const LightGbmTrees trees = read_lightgbm_trees(context, view_of(bytes), glue::count(features), glue::count(outputs));
  return Rcpp::List::create(Named("forest") = glue::write_forest(trees.forest),
                            Named("end") = static_cast<double>(trees.end), Named("is_split") = trees.is_split,
                            Named("has_sets") = trees.has_sets, Named("has_fractions") = trees.has_fractions,
                            Named("needs_zero_missing") = trees.needs_zero_missing,
                            Named("needs_zero_present") = trees.needs_zero_present);
}

// A model's forest after split_off_zeros(), or NULL.
// [[Rcpp::export(rng = false)]]
SEXP core_split_off_zeros(SEXP state, const std::vector<bool>& zero_is_missing) {
  const Model model = glue::read_model(state, false);
  if (zero_is_missing.size() != model.schema.size_with_derived())
    fail("The schema is damaged: its fields differ in length.");
  const std::optional<Forest> forest = split_off_zeros(model.forest, zero_is_missing, model.outputs());
  return forest ? SEXP(glue::write_forest(*forest)) : R_NilValue;
}

// JSON or UBJSON as R data.
// [[Rcpp::export(rng = false)]]
SEXP core_read_document(const Rcpp::RawVector& bytes) { return to_r(decode_document(view_of(bytes))); }

// [[Rcpp::export(rng = false)]]
std::vector<double> core_float32(std::vector<double> values) {
  for (double& value : values) value = static_cast<float>(value);
  return values;
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_float32_boundary(std::vector<double> values) {
  for (double& value : values) value = float32_boundary(static_cast<float>(value));
  return values;
}
