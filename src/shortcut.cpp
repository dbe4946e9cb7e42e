#include "shortcut.h"

#include <algorithm>

#include "compiled.h"
#include "core/base/error.h"

namespace histboost::glue {
namespace {

bool is_identical(SEXP a, SEXP b) { return a == b || R_compute_identical(a, b, IDENT_USE_CLOENV); }

// An attribute of strings, to compare later ones with. A copy, since data.table renames and reorders in place.
SEXP keep_strings(SEXP strings) { return Rf_shallow_duplicate(strings); }

// By address, which is quick for thousands. The same text in another encoding differs, and costs only the shortcut.
bool has_strings(SEXP strings, SEXP kept) {
  if (TYPEOF(strings) != STRSXP || TYPEOF(kept) != STRSXP) return Rf_isNull(strings) && Rf_isNull(kept);
  const SEXP* own = STRING_PTR_RO(strings);
  return Rf_xlength(strings) == Rf_xlength(kept) && std::equal(own, own + Rf_xlength(kept), STRING_PTR_RO(kept));
}

bool holds_numbers(SEXP vector) {
  return TYPEOF(vector) == REALSXP || TYPEOF(vector) == INTSXP || TYPEOF(vector) == LGLSXP;
}

// Slots are attributes.
SEXP slot(SEXP object, const char* name) { return Rf_getAttrib(object, Rf_install(name)); }

// A table's size and column names. It has no rows if it is of no kind that a shortcut reads.
struct Outline {
  size_t rows = 0;
  size_t width = 0;
  SEXP names = R_NilValue;
};

Outline outline_of(SEXP table) {
  if (TYPEOF(table) == VECSXP && Rf_inherits(table, "data.frame")) {
    return {static_cast<size_t>(Rf_xlength(Rf_getAttrib(table, R_RowNamesSymbol))),
            static_cast<size_t>(Rf_xlength(table)), Rf_getAttrib(table, R_NamesSymbol)};
  }
  const bool is_s4 = Rf_isS4(table);
  if (!is_s4 && (!holds_numbers(table) || Rf_isObject(table))) return {};
  SEXP size = is_s4 ? slot(table, "Dim") : Rf_getAttrib(table, R_DimSymbol);
  SEXP names = is_s4 ? slot(table, "Dimnames") : Rf_getAttrib(table, R_DimNamesSymbol);
  if (TYPEOF(size) != INTSXP || Rf_xlength(size) != 2) return {};
  return {static_cast<size_t>(INTEGER_ELT(size, 0)), static_cast<size_t>(INTEGER_ELT(size, 1)),
          TYPEOF(names) == VECSXP && Rf_xlength(names) == 2 ? VECTOR_ELT(names, 1) : R_NilValue};
}

}  // namespace

Shortcut::Shortcut(const CompiledForest& forest, SEXP call, SEXP table, const Rcpp::List& batch,
                   const Rcpp::List& levels, const Rcpp::List& request)
    : call_(call),
      classes_(keep_strings(Rf_getAttrib(table, R_ClassSymbol))),
      names_(keep_strings(outline_of(table).names)),
      width_(outline_of(table).width),
      missing_(batch["missing"]),
      features_by_column_(width_, -1),
      walker_(forest),
      start_(Rcpp::as<std::vector<double>>(request["start"])) {
  if (!Rcpp::as<bool>(request["outputmargin"])) objective_ = read_objective(request["params"]);
  const Rcpp::List codes = batch["codes"];
  for (const int32_t place : integers(batch["columns"])) {
    const auto feature = static_cast<R_xlen_t>(sources_.size());
    Source& source = sources_.emplace_back();
    source.column = place - 1;
    features_by_column_.at(source.column) = static_cast<int32_t>(feature);
    if (TYPEOF(table) != VECSXP) continue;
    SEXP column = VECTOR_ELT(table, source.column);
    source.type = TYPEOF(column);
    source.classes = keep_strings(Rf_getAttrib(column, R_ClassSymbol));
    source.levels = Rf_isFactor(column) ? keep_strings(Rf_getAttrib(column, R_LevelsSymbol)) : R_NilValue;
    const Span<const int32_t> own = integers(feature < codes.size() ? codes[feature] : R_NilValue);
    source.codes.assign(own.begin(), own.end());
    SEXP labels = source.type == STRSXP && feature < levels.size() ? levels[feature] : R_NilValue;
    for (int32_t code = 0; code < Rf_length(labels); ++code) source.by_label.emplace(STRING_ELT(labels, code), code);
  }
}

SEXP Shortcut::predict(SEXP call, SEXP table) {
  const auto [rows, width, names] = outline_of(table);
  if (rows == 0 || rows > kMostRows || width != width_ || !has_strings(names, names_) ||
      !has_strings(Rf_getAttrib(table, R_ClassSymbol), classes_) || !is_identical(call, call_)) {
    return R_NilValue;
  }
  const Rcpp::Shield<SEXP> result(Rf_allocMatrix(REALSXP, static_cast<int>(rows), static_cast<int>(start_.size())));
  const Span<double> margins = writable(result);
  for (size_t k = 0; k < start_.size(); ++k) std::fill_n(&margins[k * rows], rows, start_[k]);
  const auto add = TYPEOF(table) == VECSXP ? &Shortcut::add_frame
                   : holds_numbers(table)  ? &Shortcut::add_matrix
                                           : &Shortcut::add_sparse;
  if (!(this->*add)(table, rows, margins.data())) return R_NilValue;
  if (objective_) {
    Context context(1, Simd::portable, [] {});
    to_responses(context, *objective_, margins);
  }
  return result;
}

double Shortcut::read_number(SEXP vector, size_t index) const {
  if (TYPEOF(vector) == REALSXP) {
    const double value = REAL_RO(vector)[index];
    return value == missing_ ? kNaN : value;
  }
  const int32_t value = INTEGER_RO(vector)[index];
  return value == NA_INTEGER || value == missing_ ? kNaN : value;
}

bool Shortcut::add_matrix(SEXP table, size_t rows, double* margins) {
  for (size_t row = 0; row < rows; ++row) {
    walker_.set_all([&](int32_t feature) { return read_number(table, sources_[feature].column * rows + row); });
    walker_.add_trees(margins + row, rows);
  }
  return true;
}

// A level that is new to the model is declined, since it calls for a warning.
bool Shortcut::read_cell(const Source& source, SEXP column, size_t row, double& value) const {
  value = kNaN;
  if (source.type == STRSXP) {
    SEXP label = STRING_ELT(column, static_cast<R_xlen_t>(row));
    if (label == NA_STRING) return true;
    const auto found = source.by_label.find(label);
    if (found == source.by_label.end()) return false;
    value = found->second;
  } else if (Rf_isFactor(column)) {
    const size_t level = static_cast<size_t>(INTEGER_RO(column)[row]) - 1;  // NA wraps far out of range
    if (level < source.codes.size()) value = source.codes[level];
    return !(value < 0);
  } else {
    value = read_number(column, row);
  }
  return true;
}

bool Shortcut::add_frame(SEXP table, size_t rows, double* margins) {
  for (const Source& source : sources_) {
    SEXP column = VECTOR_ELT(table, source.column);
    if (TYPEOF(column) != source.type || static_cast<size_t>(Rf_xlength(column)) != rows ||
        !has_strings(Rf_getAttrib(column, R_ClassSymbol), source.classes) ||
        (Rf_isFactor(column) && !has_strings(Rf_getAttrib(column, R_LevelsSymbol), source.levels))) {
      return false;
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t feature = 0; feature < sources_.size(); ++feature) {
      double value = 0;
      if (!read_cell(sources_[feature], VECTOR_ELT(table, sources_[feature].column), row, value)) return false;
      walker_.set(feature, value);
    }
    walker_.add_trees(margins + row, rows);
  }
  return true;
}

bool Shortcut::add_sparse(SEXP table, size_t rows, double* margins) {
  const bool by_row = !Rf_isNull(slot(table, "j"));
  SparseLines lines;
  try {
    lines = {by_row, integers(slot(table, "p")), integers(slot(table, by_row ? "j" : "i")), doubles(slot(table, "x"))};
    check_table({rows, width_, lines});
  } catch (const Error&) {
    return false;
  }
  const Span<const int32_t> starts = lines.starts;
  const auto set = [&](size_t column, double value) {
    const int32_t feature = features_by_column_[column];
    if (feature >= 0) walker_.set(feature, value == missing_ ? kNaN : value);
  };
  for (size_t row = 0; row < rows; ++row) {
    walker_.set_all_absent();
    if (by_row) {
      for (int32_t k = starts[row]; k < starts[row + 1]; ++k) set(lines.indices[k], lines.values[k]);
    } else {
      for (int32_t k = 0; k < starts[width_]; ++k) {
        if (static_cast<size_t>(lines.indices[k]) != row) continue;
        set(std::upper_bound(starts.begin(), starts.end(), k) - starts.begin() - 1, lines.values[k]);
      }
    }
    walker_.add_trees(margins + row, rows);
  }
  return true;
}

}  // namespace histboost::glue

using namespace histboost;

// `pointer` has just been compiled for `request`, and has predicted for `batch`.
// [[Rcpp::export(rng = false)]]
void core_leave_shortcut(SEXP pointer, SEXP call, SEXP table, const Rcpp::List& batch, const Rcpp::List& levels,
                         const Rcpp::List& request) {
  glue::Compiled& compiled = *glue::find_compiled(pointer);
  compiled.shortcut.emplace(compiled.forest, call, table, batch, levels, request);
}

// [[Rcpp::export(rng = false)]]
SEXP core_take_shortcut(SEXP pointer, SEXP call, SEXP table) {
  glue::Compiled* compiled = glue::find_compiled(pointer);
  return compiled != nullptr && compiled->shortcut ? compiled->shortcut->predict(call, table) : R_NilValue;
}
