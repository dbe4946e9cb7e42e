#pragma once

// An additive model is a sum of tables, each over the cells of one column or of two. A column's cells are its bins, so
// cell 0 is for missing values. A table's values are the first column's cells x the second's x outputs, and the first
// of those varies fastest.

#include <array>
#include <vector>

#include "core/model/forest.h"

namespace histboost {

using ColumnPair = std::array<int32_t, 2>;

// A feature that depends on one column alone: the column itself, or a statistic of its levels.
struct CellFeature {
  int32_t column;
  Span<const double> values;  // by cell
};

// The sum of a forest, as a table for each of the first `columns` of its `features`, and then one for each of the
// `pairs`. Throws if the path to a leaf splits any other set of columns.
std::vector<std::vector<double>> tabulate(const Forest& forest, size_t outputs, Span<const CellFeature> features,
                                          size_t columns, Span<const ColumnPair> pairs);

// An effect for each cell of a table's first column, and one for each of its second's.
struct MainEffects {
  std::vector<double> first, second;
};

// The main effects whose sum is nearest to a table by weighted least squares, which backfitting finds. `sums` are the
// table's values times their `weights`. A cell of a column that has no weight gets zero.
MainEffects fit_main_effects(Span<const double> sums, Span<const double> weights, size_t first_cells, int most_sweeps);

// How trees tell a feature's cells apart.
struct Axis {
  int32_t feature = 0;
  bool categorical = false;
  Span<const double> values{};  // for each cell after the missing one, its code or its lower bound
};

// A balanced tree that gives one output's `values` of a table. Its covers are the cells' `weights`, and its gains add
// up to the table's weighted sum of squares. A table of one column has a `second` axis with no values.
Tree tree_of_table(const Axis& first, const Axis& second, Span<const double> values, Span<const double> weights);

}  // namespace histboost
