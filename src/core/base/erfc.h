#pragma once

#include "core/base/math.h"

namespace histboost::math {

// exp(x^2) erfc(x) for finite x >= 0, to about 1e-15 and with the same bits everywhere. The scaling keeps it from
// underflowing, so the normal distribution's tail can be divided by its density however far out it is.
//
// (1 + 2x) times it is nearly flat in t = (x - 4) / (x + 4). The polynomial meets it at 24 Chebyshev points of t.
HB_HD inline double scaled_erfc(double x) {
  constexpr double kCoefficients[] = {
      9.655408225482863e-10,   1.5712153638319064e-09,  -1.2544825403855518e-08, -1.6357383982124768e-08,
      1.0683442926744586e-07,  7.111912428010423e-08,   -8.218020654813044e-07,  2.980596055322769e-07,
      5.707239573693257e-06,   -1.1225140354449658e-05, -2.439811794207995e-05,  0.0001506231178516207,
      -0.00019925700412184815, -0.0007577737141838885,  0.005031970032548695,    -0.01619773397992426,
      0.0371675155318432,      -0.06633036582050367,    0.09373283499865172,     -0.10103906603585294,
      0.0680970542546862,      0.015379652102610162,    -0.1396211168405625,     1.2329951186255526};
  const double t = (x - 4) / (x + 4);
  double sum = 0;
  for (const double coefficient : kCoefficients) sum = sum * t + coefficient;
  return sum / (1 + 2 * x);
}

}  // namespace histboost::math
