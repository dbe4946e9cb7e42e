#pragma once

// Predicts with trees that have not been compiled, by walking each row down each of them on its raw values. That suits
// a model's first call, if it is for a short table.

#include "core/data/batch.h"
#include "core/predict/flat_trees.h"

namespace histboost {

// Whether that is quicker than compiling a forest's trees from `first` up to `end`.
bool is_quicker_to_walk(const Forest& forest, size_t first, size_t end, const Batch& batch);

// Adds the trees, in order, to the batch's margins (rows x outputs).
void walk_raw_rows(Context& context, const FlatTrees& trees, const Batch& batch, Span<double> margins);

}  // namespace histboost
