#pragma once

// The parts that pointwise losses are made of. A loss derives from a link, and adds:
//
//   kLabels, accepts(label)        the labels that it can learn from, in words and as a test
//   derivatives(margin, label)     for the host and the device
//   starts_at_mean()               whether the starting score is the labels' mean, or else one Newton step from zero

#include "core/base/math.h"
#include "core/objective/gradient.h"

namespace histboost {

struct IdentityLink {
  static constexpr const char* kScores = "finite";
  static bool accepts_score(double /*score*/) { return true; }
  static double response(double margin) { return margin; }
  static double margin(double response) { return response; }
};

// The margins of these two stay finite even when the labels are all zero.

struct LogitLink {
  static constexpr const char* kScores = "between 0 and 1";
  static bool accepts_score(double score) { return score >= 0 && score <= 1; }
  static double response(double margin) { return math::sigmoid(margin); }
  static double margin(double response) {
    const double p = smaller(larger(response, 1e-6), 1 - 1e-6);
    return math::log(p / (1 - p));
  }
};

struct LogLink {
  static constexpr const char* kScores = "above 0";
  static bool accepts_score(double score) { return score > 0; }
  static double response(double margin) { return math::exp(margin); }
  static double margin(double response) { return math::log(response > 0 ? response : 1e-6); }
};

// `scale_pos_weight`: a further weight for the rows whose label is 1.
struct PositiveWeight {
  double factor;

  HB_HD Derivatives operator()(double label, double g, double h) const {
    const double weight = label == 1 ? factor : 1;
    return {g * weight, h * weight};
  }
};

}  // namespace histboost
