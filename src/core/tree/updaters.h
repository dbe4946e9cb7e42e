#pragma once

// Changes to a grown tree: XGBoost's `refresh` and `prune` updaters, and the repair of monotone constraints.

#include "core/base/span.h"
#include "core/objective/gradient.h"
#include "core/tree/tree.h"
#include "core/tree/tree_params.h"

namespace histboost {

// Recomputes the covers, gains and values, those of the leaves only if `sets_leaves`. `leaves` has each row's leaf, and
// `gradients` is rows x all the outputs.
void refresh(Tree& tree, Span<const int32_t> leaves, Span<const Gradient> gradients, const TreeParams& params,
             bool sets_leaves);

// Removes the splits below `max_depth`, and each that gains less than `gamma` and has none left below it.
Tree prune(const Tree& tree, const TreeParams& params);

// Restores monotone constraints to a tree whose leaves were changed after it was grown, and leaves alone a tree that
// still keeps them. `monotone` is empty, or has a direction for each feature.
void enforce_monotone(Tree& tree, Span<const int32_t> monotone);

}  // namespace histboost
