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

HB_HD inline Gradient weighted(Derivatives derivatives, double weight) {
  return {static_cast<float>(derivatives.g * weight), static_cast<float>(derivatives.h * weight)};
}

// Keeps a Newton step finite where a probability has reached 0 or 1.
constexpr double kLeastHessian = 1e-16;

}  // namespace histboost
