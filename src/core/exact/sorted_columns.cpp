#include "core/base/sort.h"
#include "core/exact/exact.h"

namespace histboost::exact {
namespace {

// A feature's cells that lack the default value, each with its row in place of a weight.
struct Unsorted {
  std::vector<WeightedValue> present;
  std::vector<SortedColumn::Entry> missing;
};

void gather(const Window& window, size_t feature, size_t first_row, Unsorted& into) {
  const bool default_is_zero = window.absent_value() == 0;
  for (CellReader cells(window, feature); cells.next();) {
    for (size_t i = 0; i < cells.count; ++i) {
      const double value = cells.values[i];
      const auto row = static_cast<uint32_t>(first_row + cells.row(i));
      if (!std::isnan(value) && !(default_is_zero && value == 0))
        into.present.push_back({value, static_cast<double>(row)});
      if (std::isnan(value) && default_is_zero) into.missing.push_back({row, kMissingBin});
    }
  }
}

void sort_column(Unsorted cells, bool default_is_zero, size_t feature, SortedColumns& into) {
  const bool has_default = cells.present.size() + cells.missing.size() < into.rows;
  into.has_missing[feature] = default_is_zero ? !cells.missing.empty() : has_default;
  constexpr double kDefaultRows = -1;
  if (has_default && default_is_zero) cells.present.push_back({0, kDefaultRows});
  radix_sort(cells.present);

  SortedColumn& column = into.columns[feature];
  column.entries = std::move(cells.missing);
  column.entries.reserve(column.entries.size() + cells.present.size());
  std::vector<double> values;
  for (const auto [value, row] : cells.present) {
    if (values.empty() || value != values.back()) values.push_back(value);
    const auto bin = static_cast<uint32_t>(values.size());
    if (row == kDefaultRows) column.default_bin = bin;
    if (row != kDefaultRows) column.entries.push_back({static_cast<uint32_t>(row), bin});
  }
  if (2 * column.entries.size() > into.rows) {
    column.bins.assign(into.rows, column.default_bin);
    for (const auto [row, bin] : column.entries) column.bins[row] = bin;
  }
  if (values.empty()) values.push_back(0);
  into.cuts[feature] = FeatureCuts(false, std::move(values), std::nullopt);
}

}  // namespace

SortedColumns sort_columns(Context& context, BatchSource& source) {
  std::vector<Unsorted> cells;
  size_t rows = 0;
  bool default_is_zero = true;
  for (source.reset(); const Batch* batch = source.next(); rows += batch->table.rows) {
    cells.resize(batch->features.size());
    for_each_window(*batch, [&](const Window& window) {
      default_is_zero = window.absent_value() == 0;
      for_each_feature(context, cells.size(), window.rows(), [&](size_t f) { gather(window, f, rows, cells[f]); });
    });
  }

  const size_t features = cells.size();
  SortedColumns sorted{rows, Cuts(features), std::vector<SortedColumn>(features), std::vector<uint8_t>(features)};
  context.parallel_for(features, [&](size_t f, int) { sort_column(std::move(cells[f]), default_is_zero, f, sorted); });
  return sorted;
}

}  // namespace histboost::exact
