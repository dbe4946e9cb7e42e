#pragma once

#include "core/objective/gradient.h"

namespace histboost {

struct SquaredError {
  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }

  HB_HD static Derivatives derivatives(double margin, double label) { return {margin - label, 1}; }
  static double response(double margin) { return margin; }
  static double margin(double response) { return response; }
};

}  // namespace histboost
