#pragma once

#include "core/backend/backend.h"

namespace histboost {

// Fills `margins` (rows x outputs) with the rows' own base margins if they have any, and otherwise with `start`.
void start_margins(Context& context, Span<const double> start, Span<const double> base_margins, Span<double> margins);

// Adds the forest's trees to the margins of the matrix's rows.
void add_forest(Context& context, int device, const BinnedForest& forest, const BinnedMatrix& matrix,
                Span<double> margins);

}  // namespace histboost
