#pragma once

// What the gamma and negative binomial likelihoods need of the gamma function. With a large shape their terms nearly
// cancel. So each function here is only the small part that is left, and keeps its digits at any shape.

#include <cmath>

#include "core/base/math.h"

namespace histboost::math {

constexpr double kLogRootTwoPi = 0.91893853320467274;

// log(gamma(x)) less Stirling's approximation, (x - 1/2) log(x) - x + log(2 pi) / 2.
HB_HD inline double stirling_error(double x) {
  if (x < 10) return log_gamma(x) - ((x - 0.5) * log(x) - x + kLogRootTwoPi);
  const double w = 1 / (x * x);
  return (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w / 1188)))) / x;
}

// log(x) - digamma(x), for positive x: the asymptotic series, from as many steps further along as it needs.
HB_HD inline double log_less_digamma(double x) {
  double z = x;
  double steps = 0;
  for (int i = 0; i < 10 && z < 10; ++i) {
    steps += 1 / z;
    z += 1;
  }
  const double w = 1 / (z * z);
  const double series = 0.5 / z + w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w * (1.0 / 240 - w / 132))));
  return z == x ? series : series + steps - log(z / x);
}

// u - log(1 + u), given both u and 1 + u, since either may have lost its digits in the other.
HB_HD inline double excess_over_log(double u, double one_plus_u) {
  if (fabs(u) > 0.01) return u - log(one_plus_u);
  return u * u * (1.0 / 2 - u * (1.0 / 3 - u * (1.0 / 4 - u * (1.0 / 5 - u * (1.0 / 6 - u * (1.0 / 7 - u / 8))))));
}

}  // namespace histboost::math
