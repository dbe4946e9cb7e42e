#pragma once

// How margins change when one column of a table is shuffled, for many columns at once.
//
// Predicting the table again for each column takes time as the square of their number. But a tree's leaf can change
// only for the few columns that are on the row's path, and only from the first split on each. So a row goes down each
// tree once, and then again from each such split with the lender's value.

#include "core/model/model.h"

namespace histboost::inspect {

struct Shuffles {
  // For each feature of the trees, the column that it is shuffled with, or a negative number. It may depend on no
  // other.
  Span<const int32_t> column_of;
  size_t columns;
  // Rows x shuffles: the row from which each takes its value.
  Span<const int32_t> lenders;
};

// Adds to `changes`, which is rows x outputs x shuffles x columns. The batch must be on the host. A trend is left out.
void add_shuffled_changes(Context& context, const Model& model, const Batch& batch, const Shuffles& shuffles,
                          Span<double> changes);

}  // namespace histboost::inspect
