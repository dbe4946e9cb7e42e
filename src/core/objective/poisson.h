#pragma once

#include "core/objective/pointwise.h"

namespace histboost {

struct Poisson : LogLink {
  double max_delta_step;  // inflates the hessian, which keeps steps short where the mean is far below the counts

  static constexpr const char* kLabels = "0 or more";
  static bool accepts(double label) { return label >= 0; }
  static bool starts_at_mean() { return true; }

  HB_HD Derivatives derivatives(double margin, double label) const {
    return {math::exp(margin) - label, math::exp(margin + max_delta_step)};
  }
};

}  // namespace histboost
