#pragma once

#include "core/objective/pointwise.h"

namespace histboost {

struct SquaredError : IdentityLink {
  PositiveWeight weigh;

  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }
  bool starts_at_mean() const { return weigh.factor == 1; }

  HB_HD Derivatives derivatives(double margin, double label) const { return weigh(label, margin - label, 1); }
};

}  // namespace histboost
