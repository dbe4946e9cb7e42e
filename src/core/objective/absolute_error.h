#pragma once

#include "core/objective/pointwise.h"

namespace histboost {

// The loss has no curvature. Its signs choose the splits, and each leaf is then refitted to its median residual.
struct AbsoluteError : IdentityLink {
  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }

  HB_HD static Derivatives derivatives(double margin, double label) {
    return {margin > label ? 1.0 : (margin < label ? -1.0 : 0.0), 1};
  }
};

}  // namespace histboost
