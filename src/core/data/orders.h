#pragma once

// Orders of rows for drawing folds and samples, and quick ways in which autoboost() compares columns and rows.

#include "core/data/batch.h"

namespace histboost {

// Lists some items in the order of their `strata`, if there are any, and then of their `draws`. Ties stay as they were.
// Strata are from 0 to the number of items. The draws are from 0 to 1, and it is quick only if they are evenly spread.
void order_by_draws(Context& context, Span<const double> draws, Span<const int32_t> strata, Span<int32_t> order);

// Returns the values that are not missing, in ascending order. Unless `ranks` is empty, it is given each value's rank
// less the mean rank. Equal values share the mean of their ranks, and a missing one has 0.
std::vector<double> sort_and_rank(Span<const double> values, Span<double> ranks);

// In ascending order, all the rows that are the same as another in each of some `columns`, and a few others by chance.
// All missing values count as the same. Most tables take only a column or two.
std::vector<int32_t> rows_that_may_match(Span<const DenseColumn> columns, size_t rows);

}  // namespace histboost
