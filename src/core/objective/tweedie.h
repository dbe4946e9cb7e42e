#pragma once

#include "core/objective/pointwise.h"

namespace histboost {

// The variance is the mean to this power, from 1 (Poisson) towards 2 (gamma).
struct Tweedie : LogLink {
  double power;

  static constexpr const char* kLabels = "0 or more";
  static bool accepts(double label) { return label >= 0; }
  static bool starts_at_mean() { return true; }

  HB_HD Derivatives derivatives(double margin, double label) const {
    const double observed = label * math::exp((1 - power) * margin);
    const double expected = math::exp((2 - power) * margin);
    return {expected - observed, (2 - power) * expected - (1 - power) * observed};
  }
};

}  // namespace histboost
