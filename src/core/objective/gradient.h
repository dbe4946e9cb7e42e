#pragma once

#include "core/base/host_device.h"

namespace histboost {

// The first and second derivatives of a loss with respect to the margin.
struct Derivatives {
  double g;
  double h;
};

// A row's weighted derivatives. Floats suffice: their errors are relative, and the sums are taken in fixed point.
struct alignas(8) Gradient {
  float g;
  float h;
};

// A weight of zero silences even derivatives that have overflowed.
HB_HD inline Gradient weighted(Derivatives derivatives, double weight) {
  const double g = derivatives.g * weight;
  const double h = derivatives.h * weight;
  return {static_cast<float>(weight == 0 ? 0 : g), static_cast<float>(weight == 0 ? 0 : h)};
}

// Keeps a Newton step finite where a probability has reached 0 or 1.
constexpr double kLeastHessian = 1e-16;

}  // namespace histboost
