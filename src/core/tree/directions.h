#pragma once

#include "core/base/span.h"
#include "core/tree/tree.h"

namespace histboost {

// The grower keeps monotone constraints as it goes. This restores them to a tree whose leaves have since been given
// other values, and changes nothing in a tree that still keeps them. `directions` is empty, or has one for each
// feature.
void restore_directions(Tree& tree, Span<const int32_t> directions);

}  // namespace histboost
