// Views of R's vectors, data frames and matrices.

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "glue.h"

namespace histboost::glue {
namespace {

DenseColumn view_column(SEXP vector, size_t offset, size_t rows) {
  if (static_cast<size_t>(Rf_xlength(vector)) < offset + rows) fail("The table is damaged: a column is too short.");
  if (TYPEOF(vector) != REALSXP) return integers(vector).data() + offset;
  if (Rf_inherits(vector, "integer64")) return reinterpret_cast<const int64_t*>(REAL_RO(vector)) + offset;
  return REAL_RO(vector) + offset;
}

// `cells` is a list of columns, a matrix, a list that describes a sparse matrix, or a pointer to a table on a GPU.
void view_cells(SEXP cells, Table& table) {
  if (TYPEOF(cells) == EXTPTRSXP) {
    const gpu::GpuTable& device = read_gpu_table(cells);
    table = {device.rows(), device.columns(), &device};
    return;
  }
  if (Rf_inherits(cells, "sparse_lines")) {
    const Rcpp::List lines(cells);
    table.cells = SparseLines{Rcpp::as<bool>(lines["by_row"]), integers(lines["starts"]), integers(lines["indices"]),
                              doubles(lines["values"])};
    return check_table(table);
  }
  const bool is_list = TYPEOF(cells) == VECSXP;
  if (is_list && static_cast<size_t>(Rf_xlength(cells)) != table.columns)
    fail("The table is damaged: columns are absent.");
  std::vector<DenseColumn> columns(table.columns);
  for (size_t j = 0; j < table.columns; ++j) {
    columns[j] = is_list ? view_column(VECTOR_ELT(cells, static_cast<R_xlen_t>(j)), 0, table.rows)
                         : view_column(cells, j * table.rows, table.rows);
  }
  table.cells = std::move(columns);
}

}  // namespace

Span<const double> doubles(SEXP vector) {
  if (Rf_isNull(vector)) return {};
  if (TYPEOF(vector) != REALSXP) fail("The object is damaged: a field should hold doubles.");
  return {REAL_RO(vector), static_cast<size_t>(Rf_xlength(vector))};
}

Span<const int32_t> integers(SEXP vector) {
  if (Rf_isNull(vector)) return {};
  if (TYPEOF(vector) != INTSXP && TYPEOF(vector) != LGLSXP)
    fail("The object is damaged: a field should hold integers.");
  return {INTEGER_RO(vector), static_cast<size_t>(Rf_xlength(vector))};
}

Span<const uint8_t> bytes(SEXP vector) {
  if (TYPEOF(vector) != RAWSXP) fail("The object is damaged: a field should hold bytes.");
  return {RAW(vector), static_cast<size_t>(Rf_xlength(vector))};
}

size_t count(SEXP number) {
  const auto value = Rcpp::as<double>(number);
  if (!(value >= 0 && value <= 0x1p53)) fail("The model or matrix is damaged: a count is out of range.");
  return static_cast<size_t>(value);
}

Rcpp::RawVector allocate_raw(size_t size) {
  return Rcpp::unwindProtect([=] { return Rf_allocVector(RAWSXP, static_cast<R_xlen_t>(size)); });
}

Batch read_batch(const Rcpp::List& from, size_t features) {
  Batch batch;
  batch.table.rows = glue::count(from["rows"]);
  batch.table.columns = glue::count(from["width"]);
  batch.missing = Rcpp::as<double>(from["missing"]);
  batch.absent_missing = from.containsElementNamed("absent_missing") && Rcpp::as<bool>(from["absent_missing"]);
  view_cells(from["cells"], batch.table);

  const Rcpp::List codes = from["codes"];
  for (const int32_t column : integers(from["columns"])) {
    if (column < 1 || static_cast<size_t>(column) > batch.table.columns)
      fail("The table is damaged: columns are absent.");
    const auto feature = static_cast<R_xlen_t>(batch.features.size());
    SEXP own = feature < codes.size() ? codes[feature] : R_NilValue;
    batch.features.push_back({column - 1, !Rf_isNull(own), integers(own)});
  }
  if (batch.features.size() != features) fail("The schema is damaged: its fields differ in length.");
  return batch;
}

Rcpp::NumericVector allocate_matrix(size_t rows, size_t columns) {
  Rcpp::NumericVector matrix =
      Rcpp::unwindProtect([&] { return Rf_allocMatrix(REALSXP, static_cast<int>(rows), static_cast<int>(columns)); });
  advise_huge_pages(REAL(matrix), rows * columns * sizeof(double));
  return matrix;
}

}  // namespace histboost::glue
