#pragma once

// Orders of rows for drawing folds and samples, and the ranks by which autoboost() compares columns.

#include <cstdint>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// Lists some items in the order of their `strata`, if there are any, and then of their `draws`. Ties stay as they were.
// Strata are from 0 to the number of items. The draws are from 0 to 1, and it is quick only if they are evenly spread.
void order_by_draws(Span<const double> draws, Span<const int32_t> strata, Span<int32_t> order);

// Returns the values that are not missing, in ascending order. Unless `ranks` is empty, it is given each value's rank
// less the mean rank. Equal values share the mean of their ranks, and a missing one has 0.
std::vector<double> sort_and_rank(Span<const double> values, Span<double> ranks);

}  // namespace histboost
