// The contents of model files as R data. See R/model-codecs.R.

#include <algorithm>
#include <climits>
#include <cstring>

#include "core/base/error.h"
#include "core/format/json_text.h"
#include "core/format/ubjson.h"
#include "glue.h"

using namespace histboost;
using namespace histboost::format;

namespace {

std::string_view view_of(const Rcpp::RawVector& bytes) {
  return {reinterpret_cast<const char*>(bytes.begin()), static_cast<size_t>(bytes.size())};
}

Numbers read_numbers(SEXP vector) {
  const bool has_reals = TYPEOF(vector) == REALSXP;
  Numbers numbers{Numbers::Form::single, has_reals ? NumberType::float32 : NumberType::int32, {}};
  const auto copy = [&](auto values) { numbers.values.assign(values.begin(), values.end()); };
  has_reals ? copy(glue::doubles(vector)) : copy(glue::integers(vector));

  SEXP marker = Rf_getAttrib(vector, Rf_install("packed_as"));
  if (!Rf_isNull(marker)) {
    numbers.form = Numbers::Form::packed;
    numbers.type = static_cast<NumberType>(Rcpp::as<char>(marker));
  } else if (Rf_inherits(vector, "AsIs") || numbers.values.size() != 1) {
    numbers.form = Numbers::Form::listed;
  }
  return numbers;
}

Document read_text(SEXP text) { return text == NA_STRING ? Document{} : Document{std::string(CHAR(text))}; }

Document read_document(SEXP x) {
  if (Rf_isNull(x)) return {};
  if (TYPEOF(x) != STRSXP && TYPEOF(x) != VECSXP) return {read_numbers(x)};
  const bool is_text = TYPEOF(x) == STRSXP;
  if (is_text && Rf_xlength(x) == 1 && !Rf_inherits(x, "AsIs")) return read_text(STRING_ELT(x, 0));
  std::vector<Document> items;
  items.reserve(Rf_xlength(x));
  for (R_xlen_t i = 0; i < Rf_xlength(x); ++i) {
    items.push_back(is_text ? read_text(STRING_ELT(x, i)) : read_document(VECTOR_ELT(x, i)));
  }
  SEXP keys = Rf_getAttrib(x, R_NamesSymbol);
  if (is_text || Rf_isNull(keys)) return {Array{std::move(items)}};
  return {Object{Rcpp::as<std::vector<std::string>>(keys), std::move(items)}};
}

// Makes R objects. Its frames hold nothing to destroy, so an R error may jump over them, as far as unwindProtect().
struct ToR {
  SEXP operator()(const Document& document) const { return std::visit(*this, document.value); }
  SEXP operator()(std::monostate /*null*/) const { return R_NilValue; }
  SEXP operator()(bool flag) const { return Rf_ScalarLogical(flag); }
  SEXP operator()(const std::string& text) const { return strings({&text, 1}); }
  SEXP operator()(const Array& array) const { return list(array.items); }

  SEXP operator()(const Object& object) const {
    SEXP result = PROTECT(list(object.items));
    Rf_namesgets(result, strings(object.keys));
    UNPROTECT(1);
    return result;
  }

  SEXP operator()(const Numbers& numbers) const {
    const std::vector<double>& values = numbers.values;
    const bool fits_integers = !is_real(numbers.type) && numbers.type != NumberType::int64;
    SEXP result = Rf_allocVector(fits_integers ? INTSXP : REALSXP, static_cast<R_xlen_t>(values.size()));
    if (fits_integers) {
      std::copy(values.begin(), values.end(), INTEGER(result));
    } else {
      std::copy(values.begin(), values.end(), REAL(result));
    }
    return result;
  }

  SEXP list(const std::vector<Document>& items) const {
    SEXP result = PROTECT(Rf_allocVector(VECSXP, static_cast<R_xlen_t>(items.size())));
    for (R_xlen_t i = 0; i < Rf_xlength(result); ++i) SET_VECTOR_ELT(result, i, (*this)(items[i]));
    UNPROTECT(1);
    return result;
  }

  static SEXP strings(Span<const std::string> texts) {
    SEXP result = PROTECT(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(texts.size())));
    for (R_xlen_t i = 0; i < Rf_xlength(result); ++i) {
      // R's strings end at a zero byte, and are shorter than 2^31.
      const size_t length = std::min<size_t>(std::strlen(texts[i].c_str()), INT_MAX);
      SET_STRING_ELT(result, i, Rf_mkCharLenCE(texts[i].data(), static_cast<int>(length), CE_UTF8));
    }
    UNPROTECT(1);
    return result;
  }
};

SEXP write_document(const Document& document) {
  return Rcpp::unwindProtect([&] { return ToR()(document); });
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector core_write_ubjson(SEXP document) {
  const std::string bytes = write_ubjson(read_document(document));
  Rcpp::RawVector result = SEXP(glue::allocate(RAWSXP, bytes.size()));
  std::copy(bytes.begin(), bytes.end(), result.begin());
  return result;
}

// [[Rcpp::export(rng = false)]]
SEXP core_read_ubjson(const Rcpp::RawVector& bytes) { return write_document(read_ubjson(view_of(bytes))); }

// [[Rcpp::export(rng = false)]]
std::vector<std::string> core_json_arrays(const Rcpp::List& vectors) {
  std::vector<std::string> arrays;
  for (SEXP vector : vectors) arrays.push_back(json_array(read_numbers(vector)));
  return arrays;
}

// A list of the text and of the arrays of numbers that have been lifted out of it.
// [[Rcpp::export(rng = false)]]
SEXP core_standard_json(const Rcpp::RawVector& bytes) {
  std::string text = standard_json(view_of(bytes));
  Array arrays;
  for (std::vector<double>& values : lift_number_arrays(text)) {
    arrays.items.push_back({Numbers{Numbers::Form::listed, NumberType::float64, std::move(values)}});
  }
  Object parts{{"text", "arrays"}, {{std::move(text)}}};
  parts.items.push_back({std::move(arrays)});
  return write_document({std::move(parts)});
}

// Puts those arrays back, in place, into what the text was parsed to.
// [[Rcpp::export(rng = false)]]
SEXP core_restore_arrays(SEXP node, SEXP arrays) {
  if (TYPEOF(node) != VECSXP) return node;
  const bool is_array_of_one = Rf_xlength(node) == 1 && Rf_isNull(Rf_getAttrib(node, R_NamesSymbol));
  if (is_array_of_one && TYPEOF(VECTOR_ELT(node, 0)) == INTSXP) {
    const int place = INTEGER(VECTOR_ELT(node, 0))[0];
    if (place < 0 || place >= Rf_xlength(arrays)) fail("It is not valid JSON.");
    return VECTOR_ELT(arrays, place);
  }
  for (R_xlen_t i = 0; i < Rf_xlength(node); ++i)
    SET_VECTOR_ELT(node, i, core_restore_arrays(VECTOR_ELT(node, i), arrays));
  return node;
}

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
