// A matrix's values, read back out.

#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "tables.h"

using namespace histboost;

namespace {

// The functions below call run(feature, first_row, end_row, value) for runs of equal cells that cover the matrix.
// Each row's cells come in the order of their features.

template <class Run>
void for_each_raw_run(const Rcpp::List& source, const Run& run) {
  glue::RSource batches(source);
  size_t first_row = 0;
  for (batches.reset(); const Batch* batch = batches.next();) {
    for_each_window(*batch, [&](const Window& window) {
      for (size_t f = 0; f < batch->features.size(); ++f) {
        size_t next = first_row + window.begin();
        for (CellReader cells(window, f); cells.next();) {
          for (size_t i = 0; i < cells.count; ++i) {
            const size_t row = first_row + cells.row(i);
            run(f, std::exchange(next, row + 1), row, window.absent_value());
            run(f, row, row + 1, cells.values[i]);
          }
        }
        run(f, next, first_row + window.begin() + window.rows(), window.absent_value());
      }
    });
    first_row += batch->table.rows;
  }
}

// A bin stands for its lower bound.
template <class Run>
void for_each_binned_run(const BinnedMatrix& matrix, const Run& run) {
  std::vector<Column> columns(matrix.layout().columns().begin(), matrix.layout().columns().end());
  std::sort(columns.begin(), columns.end(), [](const Column& a, const Column& b) { return a.feature < b.feature; });
  std::vector<double> values;
  for (size_t p = 0; p < matrix.pages.size(); ++p) {
    const PageLease page(matrix, p);
    for (const Column& column : columns) {
      const FeatureCuts& cuts = matrix.cuts()[column.feature];
      const double usual = cuts.usual().value_or(kNaN);
      values.assign(1, kNaN);  // for the bin of missing values
      for (const double bound : cuts.values()) values.push_back(nominal_value(bound));
      size_t next = page->first_row();
      const auto cell = [&](size_t row_in_page, Bin bin) {
        const size_t row = page->first_row() + row_in_page;
        run(column.feature, std::exchange(next, row + 1), row, usual);
        run(column.feature, row, row + 1, values[bin]);
      };
      for (size_t row = 0; column.storage != Storage::sparse && row < page->rows(); ++row)
        cell(row, page->dense_bin(column, row));
      if (column.storage != Storage::sparse) continue;
      for (const SparseEntry entry : page->entries(column)) cell(entry.row, entry.bin);
      run(column.feature, next, page->first_row() + page->rows(), usual);
    }
  }
}

// `cells` holds a `source` of raw batches, or else a `binned` matrix.
template <class Run>
void for_each_run(const Rcpp::List& cells, const Rcpp::List& machine, const Run& run) {
  Context context(glue::read_resources(machine));
  size_t runs = 0;
  const auto checked_run = [&](size_t feature, size_t first, size_t end, double value) {
    if (first == end) return;
    if (++runs % 65536 == 0) context.checkpoint();
    run(feature, first, end, value);
  };
  if (cells.containsElementNamed("source")) return for_each_raw_run(cells["source"], checked_run);
  for_each_binned_run(glue::read_binned(context, cells["binned"]), checked_run);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
double core_count_present(const Rcpp::List& cells, const Rcpp::List& machine) {
  size_t count = 0;
  for_each_run(cells, machine,
               [&](size_t, size_t first, size_t end, double value) { count += std::isnan(value) ? 0 : end - first; });
  return static_cast<double>(count);
}

// A dgRMatrix without the zeros. Missing cells are NA, or are left out too.
// [[Rcpp::export(rng = false)]]
SEXP core_values(const Rcpp::List& cells, int rows, int columns, bool keep_missing, const Rcpp::List& machine) {
  if (rows < 0 || columns < 0) fail("The matrix is damaged: its shape is wrong.");
  // One pass counts each row's entries, and a second puts them in place.
  const auto for_each_entry = [&](const auto& use) {
    for_each_run(cells, machine, [&](size_t feature, size_t first, size_t end, double value) {
      if (value == 0 || (std::isnan(value) && !keep_missing)) return;
      if (end > static_cast<size_t>(rows) || feature >= static_cast<size_t>(columns))
        fail("The matrix is damaged: its shape is wrong.");
      for (size_t row = first; row < end; ++row) use(row, feature, value);
    });
  };
  std::vector<size_t> next(size_t{1} + rows);
  for_each_entry([&](size_t row, size_t /*feature*/, double /*value*/) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (next.back() > INT32_MAX) fail("The matrix has too many values for a dgRMatrix.");
  const Rcpp::IntegerVector starts(next.begin(), next.end());
  const Rcpp::RObject indices = glue::allocate(INTSXP, next.back()), values = glue::allocate(REALSXP, next.back());
  for_each_entry([&, ends = INTEGER(starts) + 1, to_index = INTEGER(indices), to_value = REAL(values)](
                     size_t row, size_t feature, double value) {
    if (next[row] == static_cast<size_t>(ends[row])) fail("The matrix changed while it was being read.");
    to_index[next[row]] = static_cast<int32_t>(feature);
    to_value[next[row]++] = std::isnan(value) ? NA_REAL : value;
  });
  Rcpp::S4 result("dgRMatrix");
  result.slot("Dim") = Rcpp::IntegerVector{rows, columns};
  result.slot("p") = starts;
  result.slot("j") = indices;
  result.slot("x") = values;
  return result;
}
