#pragma once

// Changes to a tree that has already been grown.

#include "core/base/span.h"
#include "core/objective/gradient.h"
#include "core/tree/tree.h"
#include "core/tree/tree_params.h"

namespace histboost {

// Works the covers, gains and values out again, those of the leaves only if `sets_leaves`. `leaves` has each row's
// leaf, and `gradients` is rows x all the outputs.
void refresh(Tree& tree, Span<const int32_t> leaves, Span<const Gradient> gradients, const TreeParams& params,
             bool sets_leaves);

// Takes back the splits below `max_depth`, and each that gains less than `gamma` and has none left below it.
Tree prune(const Tree& tree, const TreeParams& params);

// The grower keeps monotone constraints as it goes. This restores them to a tree whose leaves have since been given
// other values, and changes nothing in a tree that still keeps them. `monotone` is empty, or has one for each
// feature.
void enforce_monotone(Tree& tree, Span<const int32_t> monotone);

}  // namespace histboost
