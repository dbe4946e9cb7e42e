#pragma once

#include <cmath>

#include "core/objective/pointwise.h"

namespace histboost {

// slope^2 (sqrt(1 + (error / slope)^2) - 1): squared error near the label, and absolute error far from it.
struct PseudoHuber : IdentityLink {
  double slope;

  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }
  static bool starts_at_mean() { return false; }

  HB_HD Derivatives derivatives(double margin, double label) const {
    const double error = margin - label;
    const double square = 1 + (error / slope) * (error / slope);
    return {error / sqrt(square), 1 / (square * sqrt(square))};
  }
};

}  // namespace histboost
