#pragma once

#include "core/boost/device.h"

namespace histboost {

// Fills `margins` (rows x outputs) with the rows' own base margins if they have any, and otherwise with `start`.
void start_margins(Context& context, Span<const double> start, Span<const double> base_margins, Span<double> margins);

// Adds the forest's trees to the margins of the matrix's rows.
void add_forest(Context& context, Placement placement, const BinnedForest& forest, const BinnedMatrix& matrix,
                Span<double> margins);

// The same for raw rows, in a batch that the forest has narrowed. A table on a GPU is worked on where it is.
void add_forest(Context& context, Placement placement, const CompiledForest& forest, const Batch& batch,
                Span<double> margins);

// Fills the task's result. Its intercepts include the margins that start_margins() would give.
void explain(Context& context, Placement placement, const ShapTask& task, Span<const double> start,
             Span<const double> base_margins);

}  // namespace histboost
