#include "core/predict/shap_task.h"

namespace histboost {

// A block lies within one page, since a full page's rows are a larger power of two.
void ShapTask::read_bins(size_t block, Bin* bins) const {
  const Page& page = matrix.pages[block * kShapRows / matrix.layout().page_rows()];
  const size_t first = block * kShapRows - page.first_row();
  const size_t rows = rows_in(block);
  for (const int32_t feature : forest.columns) {
    const Column& column = matrix.layout().column_of(feature);
    if (column.storage == Storage::bytes) std::copy_n(page.cells<uint8_t>(column) + first, rows, bins);
    if (column.storage == Storage::words) std::copy_n(page.cells<uint16_t>(column) + first, rows, bins);
    if (column.storage == Storage::sparse) {
      std::fill_n(bins, rows, column.default_bin);
      const SparseEntry* entry = page.find_entry(column, first);
      const SparseEntry* end = page.entries(column).end();
      for (; entry != end && entry->row < first + rows; ++entry) bins[entry->row - first] = entry->bin;
    }
    bins += kShapRows;
  }
}

void ShapTask::write_sums(size_t block, size_t output, const double* sums) const {
  const size_t rows = rows_in(block);
  const size_t used = used_features();
  const auto cell = [&](size_t f, size_t g) {
    const size_t slice = forest.features[f] + (method.interactions ? forest.features[g] * (features + 1) : 0);
    return &result[(slice * outputs() + output) * matrix.rows() + block * kShapRows];
  };
  for (size_t f = 0; f < used; ++f) {
    double* own = cell(f, f);
    std::copy_n(sums + f * stride(), rows, own);
    if (!method.needs_pairs()) continue;
    // A feature keeps what is left of its SHAP value after its interactions.
    for (size_t g = 0; g < used; ++g) {
      if (g == f) continue;
      const double* f_above = sums + ((f + 1) * used + g) * stride();
      const double* g_above = sums + ((g + 1) * used + f) * stride();
      double* pair = cell(g, f);
      HB_LANES for (size_t i = 0; i < rows; ++i) {
        pair[i] = (f_above[i] + g_above[i]) / 2;
        own[i] -= pair[i];
      }
    }
  }
}

}  // namespace histboost
