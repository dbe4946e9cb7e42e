#include "tables.h"

#include <numeric>

#include "core/boost/predictor.h"
#include "text.h"

using namespace histboost;

namespace {

DenseColumn view_vector(SEXP vector, size_t length) {
  if (static_cast<size_t>(Rf_xlength(vector)) < length) fail("The table is damaged: a column is too short.");
  if (TYPEOF(vector) != REALSXP) return glue::integers(vector).data();
  if (Rf_inherits(vector, "integer64")) return reinterpret_cast<const int64_t*>(REAL_RO(vector));
  return REAL_RO(vector);
}

const gpu::GpuTable& gpu_table_of(SEXP pointer) {
  const auto* table = TYPEOF(pointer) == EXTPTRSXP ? static_cast<gpu::GpuTable*>(R_ExternalPtrAddr(pointer)) : nullptr;
  if (table == nullptr) fail("The table is no longer on the GPU, since it was saved or sent to another process.");
  return *table;
}

Table view_sparse(size_t rows, size_t columns, bool by_row, SEXP starts, SEXP indices, SEXP values) {
  Table table{rows, columns,
              SparseLines{by_row, glue::integers(starts), glue::integers(indices), glue::doubles(values)}};
  check_table(table);
  return table;
}

// `cells` is a list of columns, a matrix, a list that describes a sparse matrix, or a pointer to a table on a GPU.
Table view_table(SEXP cells, size_t rows, size_t columns) {
  if (TYPEOF(cells) == EXTPTRSXP)
    return {gpu_table_of(cells).rows(), gpu_table_of(cells).columns(), &gpu_table_of(cells)};
  if (Rf_inherits(cells, "sparse_lines")) {
    const Rcpp::List lines(cells);
    return view_sparse(rows, columns, lines["by_row"], lines["starts"], lines["indices"], lines["values"]);
  }
  std::vector<DenseColumn> views(columns);
  if (TYPEOF(cells) == VECSXP) {
    if (static_cast<size_t>(Rf_xlength(cells)) != columns) fail("The table is damaged: columns are absent.");
    for (size_t j = 0; j < columns; ++j) views[j] = view_vector(VECTOR_ELT(cells, static_cast<R_xlen_t>(j)), rows);
  } else if (columns > 0) {
    const auto divide = [&](const auto* first) {
      for (size_t j = 0; j < columns; ++j) views[j] = first + j * rows;
    };
    std::visit(divide, view_vector(cells, rows * columns));
  }
  return {rows, columns, std::move(views)};
}

// Slots are attributes.
SEXP attribute(SEXP object, const char* name) { return Rf_getAttrib(object, Rf_install(name)); }

// A copy of an attribute of strings, since data.table renames and reorders in place.
SEXP keep_strings(SEXP object, SEXP name) { return Rf_shallow_duplicate(Rf_getAttrib(object, name)); }

// By address, which is quick for thousands. The same text in another encoding differs, and is only matched again.
bool are_same_strings(SEXP strings, SEXP kept) {
  if (TYPEOF(strings) != STRSXP || TYPEOF(kept) != STRSXP) return Rf_isNull(strings) && Rf_isNull(kept);
  const SEXP* own = STRING_PTR_RO(strings);
  return Rf_xlength(strings) == Rf_xlength(kept) && std::equal(own, own + Rf_xlength(kept), STRING_PTR_RO(kept));
}

bool is_utf8(SEXP text) {
  const auto is_ascii = [](char byte) { return (byte & 0x80) == 0; };
  return Rf_getCharCE(text) == CE_UTF8 || std::all_of(CHAR(text), CHAR(text) + Rf_length(text), is_ascii);
}

// A user's table's size and column names. Anything but a data frame or a matrix has no rows.
struct Shape {
  size_t rows = 0;
  size_t columns = 0;
  SEXP names = R_NilValue;
};

Shape shape_of(SEXP table) {
  if (TYPEOF(table) == VECSXP && Rf_inherits(table, "data.frame")) {
    return {static_cast<size_t>(Rf_xlength(Rf_getAttrib(table, R_RowNamesSymbol))),
            static_cast<size_t>(Rf_xlength(table)), Rf_getAttrib(table, R_NamesSymbol)};
  }
  const bool is_s4 = Rf_isS4(table);
  SEXP size = is_s4 ? attribute(table, "Dim") : Rf_getAttrib(table, R_DimSymbol);
  SEXP names = is_s4 ? attribute(table, "Dimnames") : Rf_getAttrib(table, R_DimNamesSymbol);
  if (TYPEOF(size) != INTSXP || Rf_xlength(size) != 2 || TYPEOF(table) == VECSXP) return {};
  return {static_cast<size_t>(INTEGER_ELT(size, 0)), static_cast<size_t>(INTEGER_ELT(size, 1)),
          TYPEOF(names) == VECSXP && Rf_xlength(names) == 2 ? VECTOR_ELT(names, 1) : R_NilValue};
}

}  // namespace

Batch glue::read_batch(const Rcpp::List& from, size_t features) {
  Batch batch{view_table(from["cells"], count(from["rows"]), count(from["width"])), {}, from["missing"]};
  for (SEXP texts : Rcpp::List(field(from, "texts"))) {
    batch.table.texts.push_back(Rf_isNull(texts) ? nullptr : view_text_column(texts, batch.table.rows));
  }
  const Rcpp::List codes = from["codes"];
  for (const int32_t column : integers(from["columns"])) {
    if (static_cast<size_t>(column) - 1 >= batch.table.columns) fail("The table is damaged: columns are absent.");
    const auto feature = static_cast<R_xlen_t>(batch.features.size());
    SEXP own = feature < codes.size() ? codes[feature] : R_NilValue;
    batch.features.push_back({column - 1, !Rf_isNull(own), integers(own)});
  }
  if (batch.features.size() != features) fail("The schema is damaged: its fields differ in length.");
  return batch;
}

glue::RSource::RSource(const Rcpp::List& source)
    : reset_(source["reset"]),
      next_(source["next_batch"]),
      last_schema_(source["last_schema"]),
      known_rows_(field(source, "known_rows")) {
  update_schema(field(source, "schema"));
}

const Batch* glue::RSource::next() {
  held_batch_ = R_NilValue;  // so that two batches need never be alive at once
  held_batch_ = next_();
  update_schema(held_batch_.isNULL() ? last_schema_() : field(held_batch_, "schema"));
  if (held_batch_.isNULL()) return nullptr;
  exhausted_ = Rcpp::as<bool>(field(held_batch_, "last"));
  Batch batch = read_batch(SEXP(held_batch_), schema_.size());
  if (SEXP texts = field(held_batch_, "texts"); !R_compute_identical(texts, held_texts_, IDENT_USE_CLOENV)) {
    held_texts_ = texts;
    text_columns_ = batch.table.texts;
  }
  batch.table.texts = text_columns_;
  return &recoder_->read(std::move(batch));
}

void glue::RSource::update_schema(SEXP schema) {
  if (schema == SEXP(held_schema_)) return;
  schema_ = read_schema(schema);
  recoder_.emplace(schema_, read_lightgbm_rules(schema));
  held_schema_ = schema;
}

glue::KeptMatch::KeptMatch(SEXP table, const Rcpp::List& batch, SEXP columns, const Rcpp::List& levels)
    : classes_(keep_strings(table, R_ClassSymbol)),
      names_(Rf_shallow_duplicate(shape_of(table).names)),
      width_(shape_of(table).columns),
      held_codes_(field(batch, "codes")),
      batch_(read_batch(batch, integers(columns).size())) {
  for (SEXP labels : levels) every_code_.resize(std::max<size_t>(every_code_.size(), Rf_xlength(labels)));
  std::iota(every_code_.begin(), every_code_.end(), 0);
  for (R_xlen_t f = 0; TYPEOF(table) == VECSXP && f < Rf_xlength(columns); ++f) {
    const R_xlen_t place = integers(columns)[f] - 1;
    SEXP column = VECTOR_ELT(table, place);
    Column& form = columns_.emplace_back(Column{place, TYPEOF(column), keep_strings(column, R_ClassSymbol), {}});
    form.levels = keep_strings(column, R_LevelsSymbol);
    SEXP labels = f < levels.size() ? levels[f] : R_NilValue;
    for (int32_t i = 0; i < Rf_length(labels); ++i) {
      if (STRING_ELT(labels, i) == NA_STRING) form.na_level = i + 1;
    }
    form.codes = batch_.features[f].codes;
    if (form.type == STRSXP || form.na_level > 0) batch_.features[f].codes = every_code_;
    form.is_free_text = !batch_.table.texts.empty() && batch_.table.texts[f] != nullptr;
    if (form.type != STRSXP) continue;
    // Text is read as a factor with the schema's own levels.
    form.levels = labels;
    for (int32_t i = 0; i < Rf_length(form.levels); ++i) form.level_of_text.emplace(STRING_ELT(form.levels, i), i + 1);
  }
}

std::optional<Table> glue::KeptMatch::view(SEXP table) {
  const auto [rows, width, names] = shape_of(table);
  if (rows == 0 || rows > Predictor::kFewRows || width != width_ || !are_same_strings(names, names_) ||
      !are_same_strings(Rf_getAttrib(table, R_ClassSymbol), classes_)) {
    return std::nullopt;
  }
  try {
    if (Rf_isS4(table)) {
      const bool by_row = !Rf_isNull(attribute(table, "j"));
      return view_sparse(rows, width, by_row, attribute(table, "p"), attribute(table, by_row ? "j" : "i"),
                         attribute(table, "x"));
    }
    if (TYPEOF(table) != VECSXP) return view_table(table, rows, width);
    std::vector<DenseColumn> views(columns_.size());
    TextColumns texts(batch_.table.texts.size());
    for (size_t f = 0; f < views.size(); ++f) {
      SEXP column = VECTOR_ELT(table, columns_[f].place);
      const auto view = view_column(columns_[f], batch_.features[f].is_factor, column, rows);
      if (!view) return std::nullopt;
      views[f] = *view;
      if (columns_[f].is_free_text) texts[f] = view_text_column(column, rows);
    }
    return Table{rows, views.size(), std::move(views), std::move(texts)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A level that is new to the model is declined, since it calls for a warning. So is free text that R would have to
// convert.
std::optional<DenseColumn> glue::KeptMatch::view_column(Column& form, bool is_factor, SEXP column, size_t rows) {
  const bool is_alike = TYPEOF(column) == form.type && static_cast<size_t>(Rf_xlength(column)) == rows &&
                        are_same_strings(Rf_getAttrib(column, R_ClassSymbol), form.classes);
  if (!is_alike) return std::nullopt;
  if (form.is_free_text) {
    if (!std::all_of(STRING_PTR_RO(column), STRING_PTR_RO(column) + rows, is_utf8)) return std::nullopt;
    form.numbers.assign(rows, NA_INTEGER);
    return form.numbers.data();
  }
  if (form.type == STRSXP) {
    form.numbers.clear();
    for (SEXP text : Span(STRING_PTR_RO(column), rows)) {
      const auto found = form.level_of_text.find(text);
      if (text != NA_STRING && found == form.level_of_text.end()) return std::nullopt;
      form.numbers.push_back(found == form.level_of_text.end() ? NA_INTEGER : found->second);
    }
    return form.numbers.data();
  }
  if (!is_factor) return view_vector(column, rows);
  if (!are_same_strings(Rf_getAttrib(column, R_LevelsSymbol), form.levels)) return std::nullopt;
  form.numbers.clear();
  for (const int32_t level : integers(column)) {
    const size_t place = static_cast<size_t>(level) - 1;
    if (level != NA_INTEGER && (place >= form.codes.size() || form.codes[place] < 0)) return std::nullopt;
    form.numbers.push_back(level == NA_INTEGER ? form.na_level : form.codes[place] + 1);
  }
  return form.na_level > 0 ? form.numbers.data() : view_vector(column, rows);
}

// [[Rcpp::export(rng = false)]]
SEXP core_upload(const Rcpp::List& batch, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const Batch cells = glue::read_batch(batch, glue::count(batch["width"]));
  return Rcpp::XPtr<gpu::GpuTable>(gpu::upload_table(context, context.placement().ordinal, cells).release());
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_download(SEXP pointer, int column) {
  const gpu::GpuTable& table = gpu_table_of(pointer);
  Rcpp::NumericVector values(static_cast<R_xlen_t>(table.rows()));
  table.download(column - 1, {REAL(values), table.rows()});
  return values;
}
