#pragma once

#include <cstddef>

#include "core/objective/pointwise.h"

namespace histboost {

// Stands for a loss whose gradients the user's own function computes.
struct Custom : IdentityLink {
  size_t classes;
};

}  // namespace histboost
