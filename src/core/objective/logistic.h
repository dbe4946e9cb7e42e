#pragma once

#include "core/base/math.h"
#include "core/objective/gradient.h"

namespace histboost {

struct Logistic {
  static constexpr const char* kLabels = "between 0 and 1";
  static bool accepts(double label) { return label >= 0 && label <= 1; }

  HB_HD static Derivatives derivatives(double margin, double label) {
    const double p = math::sigmoid(margin);
    return {p - label, larger(p * (1 - p), kLeastHessian)};
  }

  static double response(double margin) { return math::sigmoid(margin); }

  // Finite even when the labels are all of one class.
  static double margin(double response) {
    const double p = smaller(larger(response, 1e-6), 1 - 1e-6);
    return math::log(p / (1 - p));
  }
};

}  // namespace histboost
