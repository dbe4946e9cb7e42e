// R's vectors, lists and environments as the core reads them, and new vectors for its results.

#include <iomanip>

#include "core/base/file.h"
#include "glue.h"

using namespace histboost;

Span<const double> glue::doubles(SEXP vector) {
  if (Rf_isNull(vector)) return {};
  if (TYPEOF(vector) != REALSXP) fail("The object is damaged: a field should hold doubles.");
  return {REAL_RO(vector), static_cast<size_t>(Rf_xlength(vector))};
}

Span<const int32_t> glue::integers(SEXP vector) {
  if (Rf_isNull(vector)) return {};
  if (TYPEOF(vector) != INTSXP && TYPEOF(vector) != LGLSXP)
    fail("The object is damaged: a field should hold integers.");
  return {INTEGER_RO(vector), static_cast<size_t>(Rf_xlength(vector))};
}

Span<const uint8_t> glue::bytes(SEXP vector) {
  if (TYPEOF(vector) != RAWSXP) fail("The object is damaged: a field should hold bytes.");
  return {RAW(vector), static_cast<size_t>(Rf_xlength(vector))};
}

size_t glue::count(SEXP number) {
  const auto value = Rcpp::as<double>(number);
  if (!(value >= 0 && value <= 0x1p53)) fail("The model or matrix is damaged: a count is out of range.");
  return static_cast<size_t>(value);
}

SEXP glue::field(SEXP from, const char* name) {
  if (TYPEOF(from) == ENVSXP) return Rcpp::Environment(from).get(name);
  SEXP names = Rf_getAttrib(from, R_NamesSymbol);
  for (R_xlen_t i = 0; TYPEOF(from) == VECSXP && i < Rf_xlength(names); ++i) {
    if (std::strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(from, i);
  }
  return R_NilValue;
}

Rcpp::RObject glue::allocate(SEXPTYPE type, size_t size) {
  return Rcpp::unwindProtect([=] { return Rf_allocVector(type, static_cast<R_xlen_t>(size)); });
}

Rcpp::NumericVector glue::allocate_matrix(size_t rows, size_t columns) {
  Rcpp::NumericVector matrix =
      Rcpp::unwindProtect([&] { return Rf_allocMatrix(REALSXP, static_cast<int>(rows), static_cast<int>(columns)); });
  advise_huge_pages(REAL(matrix), rows * columns * sizeof(double));
  return matrix;
}

Rcpp::NumericVector glue::write_matrix(Span<const double> values, size_t rows, size_t columns) {
  Rcpp::NumericVector matrix = allocate_matrix(rows, columns);
  std::copy_n(values.data(), rows * columns, matrix.begin());
  return matrix;
}

std::string glue::to_hex(uint64_t number) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << number;
  return text.str();
}

// [[Rcpp::export(rng = false)]]
std::string core_checksum(SEXP bytes) { return glue::to_hex(checksum(glue::bytes(bytes))); }

// The place of the first value that is missing or out of range, or else 0.
// [[Rcpp::export(rng = false)]]
double core_first_outside(SEXP values, double least, double most) {
  const Span<const double> all = glue::doubles(values);
  const auto* found = std::find_if_not(all.begin(), all.end(), [=](double x) { return x >= least && x <= most; });
  return found == all.end() ? 0 : static_cast<double>(found - all.begin() + 1);
}

// In place, so only for a result that nobody else holds. One can take gigabytes, and after `dim<-` R would copy it when
// it was first used.
// [[Rcpp::export(rng = false)]]
void core_reshape(SEXP values, SEXP size, SEXP names) {
  Rcpp::unwindProtect([&] {
    Rf_setAttrib(values, R_DimSymbol, size);
    return Rf_setAttrib(values, R_DimNamesSymbol, names);
  });
}
