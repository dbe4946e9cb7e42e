#pragma once

// The standard distributions that the noise in a log survival time may have. Each gives minus the log of its density
// at z, of its mass above z and of its mass below z. In logs, all three stay accurate far into the tails, which is
// where training starts when times are in the thousands.

#include <cmath>

#include "core/base/math.h"

namespace histboost::noise {

// Minus a log-likelihood, with its first and second derivatives in z.
struct NegLogLik {
  double value;
  double slope;
  double curvature;

  HB_HD NegLogLik mirrored() const { return {value, -slope, curvature}; }
};

struct Normal {
  HB_HD static NegLogLik at(double z) { return {z * z / 2 + 0.91893853320467274, z, 1}; }
  HB_HD static NegLogLik below(double z) { return above(-z).mirrored(); }

  HB_HD static NegLogLik above(double z) {
    // The smaller tail over the density.
    const double mills_ratio = 1.2533141373155003 * math::scaled_erfc(fabs(z) * 0.70710678118654752);
    if (z >= 0) return from_hazard(z, at(z).value - math::log(mills_ratio), 1 / mills_ratio);
    const double density = math::exp(-at(z).value);
    const double mass = 1 - density * mills_ratio;
    return from_hazard(z, -math::log(mass), density / mass);
  }

 private:
  // Far out the hazard is too close to z to subtract, and the curvature is all but 1.
  HB_HD static NegLogLik from_hazard(double z, double value, double hazard) {
    return {value, hazard, z < 1e4 ? hazard * (hazard - z) : 1};
  }
};

struct Logistic {
  // The density is the product of the two masses.
  HB_HD static NegLogLik at(double z) {
    const NegLogLik tail = above(z);
    return {2 * tail.value - z, 2 * tail.slope - 1, 2 * tail.curvature};
  }

  HB_HD static NegLogLik below(double z) { return above(-z).mirrored(); }

  HB_HD static NegLogLik above(double z) {
    const double odds = math::exp(-fabs(z));
    return {larger(z, 0.0) + math::log(1 + odds), (z < 0 ? odds : 1) / (1 + odds), odds / ((1 + odds) * (1 + odds))};
  }
};

// The smallest extreme value, under which the times themselves are Weibull.
struct Extreme {
  HB_HD static NegLogLik at(double z) {
    const double w = hazard(z);
    return {w - z, w - 1, w};
  }

  HB_HD static NegLogLik above(double z) {
    const double w = hazard(z);
    return {w, w, w};
  }

  HB_HD static NegLogLik below(double z) {
    const double w = hazard(z);
    if (w < 1e-3) return {w * (0.5 - w / 24) - z, w * (0.5 - w / 12) - 1, w * (0.5 - w / 6)};
    const double rest = math::exp(-w);
    const double ratio = w * rest / (1 - rest);
    return {-math::log(1 - rest), -ratio, ratio * (ratio + w - 1)};
  }

 private:
  // Held where its square is still finite.
  HB_HD static double hazard(double z) { return math::exp(smaller(z, 300.0)); }
};

// The mass between `from` and `to`, either of which may be infinite, as a difference of tails on the thinner side.
template <class Noise>
HB_HD NegLogLik between(double from, double to) {
  if (from == -kInfinity) return to == kInfinity ? NegLogLik{0, 0, 0} : Noise::below(to);
  if (to == kInfinity) return Noise::above(from);
  const bool is_high = from + to > 0;
  const NegLogLik outer = is_high ? Noise::above(from) : Noise::below(to);
  const NegLogLik inner = is_high ? Noise::above(to) : Noise::below(from);
  const NegLogLik gap{inner.value - outer.value, inner.slope - outer.slope, inner.curvature - outer.curvature};
  if (gap.value < 1e-6) {
    // Too narrow to subtract, and so narrow that the density is level.
    const NegLogLik middle = Noise::at((from + to) / 2);
    return {middle.value - math::log(to - from), middle.slope, middle.curvature};
  }
  const double share = math::exp(-gap.value);
  const double odds = share / (1 - share);
  return {outer.value - math::log(1 - share), outer.slope - odds * gap.slope,
          outer.curvature - odds * gap.curvature + odds * (1 + odds) * gap.slope * gap.slope};
}

}  // namespace histboost::noise
