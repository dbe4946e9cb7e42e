// Models as plain R data, and the core's tables of parameters, objectives, metrics and boosters.

#include "core/boost/booster.h"
#include "core/metric/metric.h"
#include "text.h"

using namespace histboost;
using Rcpp::Named;

namespace {

SEXP check_text(SEXP from) {
  if (!Rf_isNull(from) && TYPEOF(from) != STRSXP) fail("The object is damaged: a field should hold text.");
  return from;
}

std::vector<Label> read_labels(SEXP from) {
  std::vector<Label> labels(Rf_xlength(check_text(from)));
  for (size_t i = 0; i < labels.size(); ++i) {
    SEXP text = STRING_ELT(from, static_cast<R_xlen_t>(i));
    if (text != NA_STRING) labels[i].emplace(CHAR(text), LENGTH(text));
  }
  return labels;
}

// In R, inputs and outputs count from 1.
std::vector<DerivedFeature> read_derived(SEXP from) {
  std::vector<DerivedFeature> derived;
  for (SEXP feature : Rcpp::List(from)) {
    const auto* kind = std::find(kDerivationNames.begin(), kDerivationNames.end(),
                                 Rcpp::as<std::string>(glue::field(feature, "kind")));
    const Span<const double> keys = glue::doubles(glue::field(feature, "keys"));
    const Span<const double> values = glue::doubles(glue::field(feature, "values"));
    const Span<const double> references = glue::doubles(glue::field(feature, "references"));
    derived.push_back({static_cast<Derivation>(kind - kDerivationNames.begin()),
                       {},
                       static_cast<int32_t>(glue::count(glue::field(feature, "output"))) - 1,
                       {keys.begin(), keys.end()},
                       {values.begin(), values.end()},
                       {references.begin(), references.end()}});
    for (const int32_t input : glue::integers(glue::field(feature, "inputs")))
      derived.back().inputs.push_back(std::max(input, 0) - 1);
  }
  return derived;
}

Forest read_forest(SEXP from, size_t features, size_t outputs) {
  if (TYPEOF(from) == EXTPTRSXP) {
    const Forest::Arrays& at = Rcpp::XPtr<Forest>(from)->arrays();
    return {{at.size.view(), at.output.view(), at.weight.view(), at.left.view(), at.right.view(), at.feature.view(),
             at.missing_left.view(), at.threshold.view(), at.value.view(), at.gain.view(), at.cover.view(),
             at.category_count.view(), at.categories.view()},
            features,
            outputs};
  }
  const auto integers = [&](const char* name) { return glue::integers(glue::field(from, name)); };
  const auto doubles = [&](const char* name) { return glue::doubles(glue::field(from, name)); };
  return {{integers("size"), integers("output"), doubles("weight"), integers("left"), integers("right"),
           integers("feature"), integers("missing_left"), doubles("threshold"), doubles("value"), doubles("gain"),
           doubles("cover"), integers("category_count"), integers("categories")},
          features,
          outputs};
}

template <class T>
Rcpp::RObject write_array(const CowArray<T>& array, SEXPTYPE type, const Rcpp::RObject& source) {
  const auto start_of = [type](SEXP x) { return type == REALSXP ? static_cast<void*>(REAL(x)) : INTEGER(x); };
  const bool is_plain = static_cast<SEXPTYPE>(TYPEOF(source)) == type && source.attributeNames().empty();
  if (is_plain && start_of(source) == array.view().data()) return source;
  Rcpp::RObject vector = glue::allocate(type, array.size());
  void* to = start_of(vector);
  std::copy_n(array.view().data(), array.size(), static_cast<T*>(to));
  return vector;
}

// A named list of describe(spec) for each of a table's specs.
template <class Spec, class Describe>
Rcpp::List write_table(const std::vector<Spec>& specs, const Describe& describe) {
  Rcpp::List table;
  for (const Spec& spec : specs) table.push_back(describe(spec), spec.name);
  return table;
}

std::vector<FeatureKind> read_kinds(SEXP names) {
  std::vector<FeatureKind> kinds(Rf_xlength(check_text(names)));
  const SEXP* texts = kinds.empty() ? nullptr : STRING_PTR_RO(names);
  for (size_t f = 0; f < kinds.size(); ++f) {
    // R keeps one copy of each string, and most columns are of the same kind as the one before.
    if (f > 0 && texts[f] == texts[f - 1]) {
      kinds[f] = kinds[f - 1];
      continue;
    }
    const std::string_view name = CHAR(texts[f]);
    const auto* kind = std::find(kFeatureKindNames.begin(), kFeatureKindNames.end(), name);
    if (kind == kFeatureKindNames.end()) fail("The schema is damaged: a column is of no known kind.");
    kinds[f] = static_cast<FeatureKind>(kind - kFeatureKindNames.begin());
  }
  return kinds;
}

}  // namespace

Schema glue::read_schema(SEXP from) {
  const auto require = [](bool condition) {
    if (!condition) fail("The schema is damaged: its fields differ in length.");
  };
  Schema schema{read_kinds(field(from, "kinds"))};
  schema.names = read_labels(field(from, "names"));
  for (SEXP labels : Rcpp::List(field(from, "levels"))) schema.levels.push_back(read_labels(labels));
  for (const Label& type : read_labels(field(from, "types"))) schema.types.push_back(type.value_or("float"));
  schema.units = read_labels(field(from, "units"));
  schema.imported = !Rf_isNull(field(from, "imported"));
  for (const int32_t code : integers(field(from, "last_codes"))) schema.last_codes.push_back(std::max(code, -1));
  for (SEXP codes : Rcpp::List(field(from, "data_codes"))) {
    const Span<const int32_t> own = integers(codes);
    schema.data_codes.emplace_back(own.begin(), own.end());
  }
  require(schema.size() == count(field(from, "width")));
  for (const size_t size : {schema.names.size(), schema.levels.size(), schema.types.size(), schema.last_codes.size(),
                            schema.units.size()}) {
    require(size == 0 || size == schema.size());
  }
  return schema;
}

std::optional<LightGbmRules> glue::read_lightgbm_rules(SEXP schema) {
  SEXP rules = field(schema, "lightgbm");
  if (Rf_isNull(rules)) return std::nullopt;
  const auto flags = [&](const char* name) {
    const Span<const int32_t> own = integers(field(rules, name));
    return own.empty() ? std::vector<int32_t>(Rf_xlength(field(schema, "kinds"))) : std::vector(own.begin(), own.end());
  };
  return LightGbmRules{flags("zero_is_missing"), flags("has_number_labels"), flags("has_large_codes")};
}

bool glue::sorts_quantiles(SEXP state) {
  SEXP response = field(state, "response");
  return !Rf_isNull(field(state, "sorts_quantiles")) || (!Rf_isNull(response) && !Rf_isNull(field(response, "names")));
}

Rcpp::List glue::write_derived(const std::vector<DerivedFeature>& derived) {
  Rcpp::List to(derived.size());
  for (R_xlen_t d = 0; d < to.size(); ++d) {
    const DerivedFeature& feature = derived[d];
    std::vector<int32_t> inputs = feature.inputs;
    for (int32_t& input : inputs) ++input;
    Rcpp::List fields = Rcpp::List::create(Named("kind") = kDerivationNames[static_cast<size_t>(feature.kind)],
                                           Named("inputs") = inputs, Named("output") = feature.output + 1,
                                           Named("keys") = feature.keys, Named("values") = feature.values);
    if (!feature.references.empty()) fields["references"] = feature.references;
    to[d] = fields;
  }
  return to;
}

Params glue::read_params(const Rcpp::List& from) {
  Params params;
  const std::vector<Label> names = read_labels(Rf_getAttrib(from, R_NamesSymbol));
  for (size_t i = 0; i < names.size(); ++i) {
    SEXP given = from[static_cast<R_xlen_t>(i)];
    if (Rf_isNull(given)) continue;
    ParamValue value;
    if (TYPEOF(given) == VECSXP) {
      for (SEXP set : Rcpp::List(given)) {
        if (TYPEOF(set) == INTSXP) value.sets.push_back(Rcpp::as<std::vector<int32_t>>(set));
      }
    } else if (TYPEOF(given) == STRSXP) {
      for (R_xlen_t j = 0; j < Rf_xlength(given); ++j) value.texts.emplace_back(CHAR(STRING_ELT(given, j)));
    } else if (TYPEOF(given) == REALSXP) {
      value.numbers.assign(doubles(given).begin(), doubles(given).end());
    } else {
      value = Rcpp::as<std::vector<double>>(given);
    }
    params.set(names[i].value_or(""), std::move(value));
  }
  return params;
}

Rcpp::RObject glue::write_param(const ParamSpec& spec, const ParamValue& value) {
  if (value.empty()) return R_NilValue;
  if (spec.kind == "flag") return Rcpp::wrap(value.numbers[0] != 0);
  if (!value.sets.empty()) return Rcpp::wrap(value.sets);
  return value.texts.empty() ? Rcpp::wrap(value.numbers) : Rcpp::wrap(value.texts);
}

Model glue::read_model(SEXP state, bool with_schema) {
  Model model{read_params(field(state, "params"))};
  SEXP schema = field(state, "schema");
  model.lightgbm = read_lightgbm_rules(schema);
  with_schema = with_schema || model.lightgbm || !Rf_isNull(field(schema, "imported"));  // which the Recoder needs
  if (with_schema) model.schema = read_schema(schema);
  if (!with_schema) model.schema.kinds.resize(Rf_xlength(field(schema, "kinds")));
  model.schema.derived = read_derived(field(schema, "derived"));
  // A statistic reads a number otherwise than a factor's code.
  if (!with_schema && !model.schema.derived.empty()) model.schema.kinds = read_kinds(field(schema, "kinds"));
  model.schema.lexicons = read_lexicons(field(schema, "vocabularies"));
  const auto copy = [&](const char* name) {
    const Span<const double> values = doubles(field(state, name));
    return std::vector<double>(values.begin(), values.end());
  };
  model.start = copy("start");
  model.intercept = copy("intercept");
  model.sorts_quantiles = sorts_quantiles(state);
  if (SEXP missing = field(state, "missing"); !Rf_isNull(missing)) model.missing = Rcpp::as<double>(missing);
  if (SEXP rounds = field(state, "averaged_rounds"); !Rf_isNull(rounds)) model.averaged_rounds = count(rounds);
  model.rounds = count(field(state, "rounds"));
  model.forest = read_forest(field(state, "forest"), model.schema.size_with_derived(), model.outputs());
  model.coefficients = copy("coefficients");
  model.centres = copy("centres");
  const std::vector<double> bias = copy("position_bias");
  for (size_t i = 0, size = bias.size() / 2; i < size; ++i) model.position_bias.push_back({bias[i], bias[size + i]});
  return model;
}

Rcpp::List glue::write_forest(const Forest& forest, SEXP source) {
  const Forest::Arrays& at = forest.arrays();
  Rcpp::List to(13);
  Rcpp::CharacterVector names(to.size());
  R_xlen_t count = 0;
  const auto put = [&](const char* name, const auto& array, SEXPTYPE type) {
    names[count] = name;
    to[count++] = write_array(array, type, field(source, name));
  };
  put("size", at.size, INTSXP), put("output", at.output, INTSXP), put("weight", at.weight, REALSXP);
  put("left", at.left, INTSXP), put("right", at.right, INTSXP), put("feature", at.feature, INTSXP);
  put("missing_left", at.missing_left, LGLSXP), put("threshold", at.threshold, REALSXP);
  put("value", at.value, REALSXP), put("gain", at.gain, REALSXP), put("cover", at.cover, REALSXP);
  put("category_count", at.category_count, INTSXP), put("categories", at.categories, INTSXP);
  to.names() = names;
  return to;
}

Rcpp::List glue::allocate_forest(size_t trees, size_t nodes, size_t values, size_t categories) {
  const std::map<std::string, size_t> not_by_node{
      {"size", trees}, {"output", trees}, {"weight", trees}, {"value", values}, {"categories", categories}};
  Rcpp::List forest = write_forest(Forest());
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(forest.names())) {
    const size_t length = not_by_node.count(name) > 0 ? not_by_node.at(name) : nodes;
    forest[name] = allocate(TYPEOF(field(forest, name.c_str())), length);
  }
  return forest;
}

SEXP glue::write_position_bias(const std::vector<PositionBias>& biases) {
  if (biases.empty()) return R_NilValue;
  const Rcpp::NumericVector matrix = allocate_matrix(biases.size(), 2);
  for (size_t i = 0; i < biases.size(); ++i) {
    writable(matrix)[i] = biases[i].clicked;
    writable(matrix)[biases.size() + i] = biases[i].passed_over;
  }
  return matrix;
}

// Some of a model's trees, counted from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_slice_forest(SEXP state, SEXP trees) {
  return glue::write_forest(glue::read_model(state, false).forest.slice(glue::integers(trees)));
}

// A model's forest after Model::shift().
// [[Rcpp::export(rng = false)]]
Rcpp::List core_shift_forest(SEXP state, const std::vector<double>& by_output) {
  Model model = glue::read_model(state, false);
  model.check_whole();
  model.shift(by_output);
  return glue::write_forest(model.forest);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_declarations() {
  const auto parameter = [](const ParamSpec& spec) {
    const char* changes = std::array{"each_round", "each_run", "never"}[static_cast<size_t>(spec.changes)];
    return Rcpp::List::create(
        Named("kind") = spec.kind, Named("default") = glue::write_param(spec, spec.fallback), Named("help") = spec.help,
        Named("alias") = spec.alias, Named("range") = std::vector{spec.from, spec.to},
        Named("excludes_from") = spec.excludes_from, Named("whole") = spec.is_whole, Named("choices") = spec.choices,
        Named("readers") = spec.readers, Named("changes") = changes, Named("except_with") = spec.exception.first,
        Named("exception") = glue::write_param(spec, spec.exception.second));
  };
  const auto objective = [](const ObjectiveKind& kind) {
    return Rcpp::List::create(Named("task") = kind.task, Named("predicts") = kind.predicts,
                              Named("usual_metrics") = kind.usual_metrics, Named("responses") = kind.responses,
                              Named("labels") = kind.labels, Named("link") = kind.link, Named("margins") = kind.margins,
                              Named("links") = kind.links, Named("joins") = kind.joins,
                              Named("level_param") = kind.level_param, Named("file_block") = kind.file_block,
                              Named("params") = kind.params, Named("output_names") = kind.output_names,
                              Named("later_outputs") = kind.later_outputs, Named("stages") = kind.stages);
  };
  const auto metric = [](const MetricSpec& spec) {
    return Rcpp::List::create(Named("higher_is_better") = spec.higher_is_better, Named("argument") = spec.argument);
  };
  const auto booster = [](const BoosterSpec& spec) {
    return Rcpp::List::create(Named("has_trees") = spec.has_trees, Named("overwrites") = spec.overwrites);
  };
  return Rcpp::List::create(Named("parameters") = write_table(param_specs(), parameter),
                            Named("objectives") = write_table(objective_kinds(), objective),
                            Named("metrics") = write_table(metric_specs(), metric),
                            Named("boosters") = write_table(booster_specs(), booster));
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> core_default_metrics(const Rcpp::List& params) {
  return default_metrics(glue::read_params(params));
}

// The `place` of the first label that the objective cannot learn from, and what it `wanted`; or an empty list.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_refused_label(const Rcpp::List& params, SEXP labels) {
  const Span<const double> values = glue::doubles(labels);
  const auto first_refused = [&](const auto& loss) {
    const double* refused = std::find_if_not(values.begin(), values.end(), loss.accepts);
    if (refused == values.end()) return Rcpp::List();
    const auto place = static_cast<double>(refused - values.begin() + 1);
    return Rcpp::List::create(Rcpp::Named("place") = place, Rcpp::Named("wanted") = std::string(loss.kLabels));
  };
  return std::visit(first_refused, make_objective(glue::read_params(params)));
}
