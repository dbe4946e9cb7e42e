#include "core/data/sorted_columns.h"

#include <cmath>

#include "core/data/quantiles.h"
#include "core/data/radix_sort.h"
#include "core/data/window.h"

namespace histboost {
namespace {

// A feature's cells other than the usual ones, each with its row in place of a weight.
struct Unsorted {
  std::vector<WeightedValue> present;
  std::vector<SortedColumn::Entry> missing;
};

void gather(const Window& window, size_t feature, size_t first_row, Unsorted& into) {
  const bool usual_is_zero = window.absent_value() == 0;
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells);) {
    for (size_t i = 0; i < cells.count; ++i) {
      const double value = cells.values[i];
      const auto row = static_cast<uint32_t>(first_row + cells.row(i));
      if (!std::isnan(value) && !(usual_is_zero && value == 0))
        into.present.push_back({value, static_cast<double>(row)});
      if (std::isnan(value) && usual_is_zero) into.missing.push_back({row, kMissingBin});
    }
  }
}

void sort_column(Unsorted cells, bool usual_is_zero, size_t feature, SortedColumns& into) {
  const bool has_usual = cells.present.size() + cells.missing.size() < into.rows;
  into.has_missing[feature] = usual_is_zero ? !cells.missing.empty() : has_usual;
  constexpr double kUsualRows = -1;
  if (has_usual && usual_is_zero) cells.present.push_back({0, kUsualRows});
  radix_sort(cells.present);

  SortedColumn& column = into.columns[feature];
  column.entries = std::move(cells.missing);
  column.entries.reserve(column.entries.size() + cells.present.size());
  std::vector<double> values;
  for (const auto [value, row] : cells.present) {
    if (values.empty() || value != values.back()) values.push_back(value);
    const auto bin = static_cast<uint32_t>(values.size());
    if (row == kUsualRows) column.usual_bin = bin;
    if (row != kUsualRows) column.entries.push_back({static_cast<uint32_t>(row), bin});
  }
  if (values.empty()) values.push_back(0);
  into.cuts[feature] = FeatureCuts(false, std::move(values), std::nullopt);
}

}  // namespace

SortedColumns sort_columns(Context& context, BatchSource& source) {
  std::vector<Unsorted> cells;
  size_t rows = 0;
  bool usual_is_zero = true;
  source.reset();
  while (const Batch* batch = source.next()) {
    cells.resize(batch->features.size());
    for_each_window(*batch, [&](const Window& window) {
      usual_is_zero = window.absent_value() == 0;
      for_each_feature(context, cells.size(), window.rows(), [&](size_t f) { gather(window, f, rows, cells[f]); });
    });
    rows += batch->table.rows;
  }

  const size_t features = cells.size();
  SortedColumns sorted{rows, Cuts(features), std::vector<SortedColumn>(features), std::vector<uint8_t>(features)};
  context.parallel_for(features, [&](size_t f, int) { sort_column(std::move(cells[f]), usual_is_zero, f, sorted); });
  return sorted;
}

}  // namespace histboost
