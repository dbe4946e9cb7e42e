#pragma once

#include "core/objective/pointwise.h"

namespace histboost {

struct Gamma : LogLink {
  PositiveWeight weigh;

  static constexpr const char* kLabels = "above 0";
  static bool accepts(double label) { return label > 0; }
  bool starts_at_mean() const { return weigh.factor == 1; }

  HB_HD Derivatives derivatives(double margin, double label) const {
    const double ratio = label * math::exp(-margin);
    return weigh(label, 1 - ratio, ratio);
  }
};

}  // namespace histboost
