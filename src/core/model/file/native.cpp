// The exact state: a whole Model as UBJSON in base64. Each struct is an object of its fields, less the empty ones. A
// reader leaves an absent field at its default and passes over an unknown one, so adding a field takes one line here.

#include "core/base/buffer.h"
#include "core/data/lexicon.h"
#include "core/format/base64.h"
#include "core/format/ubjson.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

template <class T, template <class...> class Template>
constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <class T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// Calls field(key, member) for each member of a struct, for writing or for reading. Files depend on the keys.
template <class Struct, class Visit>
void for_each_field(Struct& x, const Visit& field) {
  using T = std::remove_const_t<Struct>;
  if constexpr (std::is_same_v<T, Model>) {  // but for its forest, which needs the others to be read first
    field("params", x.params), field("schema", x.schema), field("start", x.start), field("rounds", x.rounds);
    field("coefficients", x.coefficients), field("position_bias", x.position_bias), field("attributes", x.attributes);
    field("best_round", x.best_round), field("best_score", x.best_score), field("sorts_quantiles", x.sorts_quantiles);
    field("intercept", x.intercept), field("averaged_rounds", x.averaged_rounds), field("missing", x.missing);
    field("lightgbm", x.lightgbm), field("centres", x.centres);
  } else if constexpr (std::is_same_v<T, LightGbmRules>) {
    field("zero_is_missing", x.zero_is_missing), field("has_number_labels", x.has_number_labels);
    field("has_large_codes", x.has_large_codes);
  } else if constexpr (std::is_same_v<T, Schema>) {
    field("kinds", x.kinds), field("names", x.names), field("levels", x.levels), field("types", x.types);
    field("imported", x.imported), field("last_codes", x.last_codes), field("units", x.units);
    field("data_codes", x.data_codes), field("derived", x.derived), field("vocabularies", x.lexicons);
  } else if constexpr (std::is_same_v<T, Vocabulary>) {
    field("alphabet", x.alphabet), field("words", x.words), field("firsts", x.firsts), field("seconds", x.seconds);
    field("counts", x.counts), field("texts", x.texts);
  } else if constexpr (std::is_same_v<T, Alphabet>) {
    field("starts", x.starts), field("roles", x.roles), field("capitals", x.capitals), field("spellings", x.spellings);
  } else if constexpr (std::is_same_v<T, DerivedFeature>) {
    field("kind", x.kind), field("inputs", x.inputs), field("output", x.output), field("keys", x.keys);
    field("values", x.values), field("references", x.references);
  } else if constexpr (std::is_same_v<T, Forest::Arrays>) {
    field("size", x.size), field("output", x.output), field("weight", x.weight), field("left", x.left);
    field("right", x.right), field("feature", x.feature), field("missing_left", x.missing_left);
    field("threshold", x.threshold), field("value", x.value), field("gain", x.gain), field("cover", x.cover);
    field("category_count", x.category_count), field("categories", x.categories);
  } else if constexpr (std::is_same_v<T, ParamValue>) {
    field("numbers", x.numbers), field("texts", x.texts), field("sets", x.sets);
  } else if constexpr (std::is_same_v<T, PositionBias>) {
    field("clicked", x.clicked), field("passed_over", x.passed_over);
  } else {  // an attribute
    field("name", x.first), field("value", x.second);
  }
}

// Integers take the fewest bytes that hold them all.
template <class T>
Numbers encode_numbers(Span<const T> numbers) {
  NumberType type = NumberType::float64;
  if constexpr (!std::is_same_v<T, double>) {
    uint64_t bits = 0;  // of their magnitudes
    for (const T number : numbers) {
      const auto x = static_cast<int64_t>(number);
      bits |= x < 0 ? ~x : x;
    }
    type = bits <= INT8_MAX ? NumberType::int8 : bits <= INT16_MAX ? NumberType::int16 : NumberType::int32;
  }
  return {Numbers::Form::packed, type, numbers.size(), [from = numbers.data()](size_t i) { return from[i]; }};
}

template <class T>
Document encode(const T& x) {
  Document out;
  if constexpr (kIsNumber<T>) {
    out = encode_numbers<T>({&x, 1});
  } else if constexpr (std::is_same_v<T, std::string>) {
    out = x;
  } else if constexpr (kIsA<T, std::optional>) {
    if (x) out = encode(*x);
  } else if constexpr (std::is_same_v<T, Lexicons::value_type>) {
    if (x) out = encode(x->vocabulary());
  } else if constexpr (kIsA<T, CowArray>) {
    out = encode_numbers(x.view());
  } else if constexpr (std::is_same_v<T, Params>) {
    for (const auto& [name, value] : x.given()) out[name] = encode(value);
  } else if constexpr (!kIsA<T, std::vector>) {
    for_each_field(x, [&](const char* key, const auto& member) {
      if (Document part = encode(member); Field(&part).exists()) out[key] = std::move(part);
    });
  } else if constexpr (kIsNumber<typename T::value_type>) {
    if (!x.empty()) out = encode_numbers<typename T::value_type>(x);
  } else if (!x.empty()) {
    std::vector<Document>& items = out.value.emplace<Array>().items;
    items.reserve(x.size());
    for (const auto& item : x) items.push_back(encode(item));
  }
  return out;
}

template <class T>
std::vector<T> decode_numbers(const Field& from, std::optional<size_t> size) {
  if constexpr (std::is_same_v<T, double>) return from.numbers(size);
  if constexpr (std::is_same_v<T, int32_t>) return from.indices(size);
  std::vector<T> numbers;
  for (const int32_t index : from.indices(size)) {
    const bool is_unknown = std::is_same_v<T, FeatureKind> && static_cast<size_t>(index) >= kFeatureKindNames.size();
    if (is_unknown || (index < 0 && !std::is_signed_v<T>)) from.reject("has a number that is no index");
    numbers.push_back(static_cast<T>(index));
  }
  return numbers;
}

template <class T>
void decode(const Field& from, T& x) {
  if (!from.exists()) return;
  if constexpr (kIsNumber<T>) {
    x = decode_numbers<T>(from, 1)[0];
  } else if constexpr (std::is_same_v<T, std::string>) {
    x = from.text();
  } else if constexpr (kIsA<T, std::optional>) {
    decode(from, x.emplace());
  } else if constexpr (std::is_same_v<T, Lexicons::value_type>) {
    Vocabulary vocabulary;
    decode(from, vocabulary);
    x = std::make_shared<Lexicon>(std::move(vocabulary));
  } else if constexpr (kIsA<T, CowArray>) {
    decode(from, x.edit());
  } else if constexpr (std::is_same_v<T, Params>) {
    for (const ParamSpec& spec : param_specs()) {
      ParamValue value;
      decode(from[spec.name], value);
      if (!value.empty()) x.set(spec.name, std::move(value));
    }
  } else if constexpr (!kIsA<T, std::vector>) {
    for_each_field(x, [&](const char* key, auto& member) { decode(from[key], member); });
  } else if constexpr (kIsNumber<typename T::value_type>) {
    x = decode_numbers<typename T::value_type>(from, {});
  } else {
    for (const Field& item : from.items()) decode(item, x.emplace_back());
  }
}

}  // namespace

void write_native(const Model& model, Document host, std::string& text) {
  Document state = encode(model);
  state["forest"] = encode(model.forest.arrays());
  state["host"] = std::move(host);
  text.reserve(format::ubjson_size(state));  // since its runs of zeros usually save what base64 adds
  advise_huge_pages(text.data(), text.capacity());
  format::Base64Writer writer(text);
  write_ubjson(state, [&](std::string_view bytes) { writer.add(bytes); });
  writer.finish();
}

ModelFile read_native(std::string_view text) {
  auto bytes = std::make_shared<const std::string>(format::from_base64(text));
  Document document = format::read_ubjson(*bytes);
  const Field state(&document);
  Model model;
  decode(state, model);
  const Schema& schema = model.schema;
  for (const size_t size : {schema.names.size(), schema.levels.size(), schema.types.size(), schema.last_codes.size(),
                            schema.units.size()}) {
    if (size != 0 && size != schema.size()) state["schema"].reject("does not have an entry for each feature");
  }
  Forest::Arrays arrays;
  decode(state["forest"], arrays);
  model.forest = Forest(std::move(arrays), schema.size_with_derived(), model.outputs());
  complete_from_host(model, state["host"]);
  return {std::move(model), std::move(document["host"]), std::move(bytes)};
}

}  // namespace histboost::model_file
