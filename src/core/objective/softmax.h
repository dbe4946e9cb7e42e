#pragma once

#include <cstddef>

#include "core/base/math.h"
#include "core/objective/gradient.h"

namespace histboost {

// One output a class, and one label a row: the number of its class.
struct Softmax {
  size_t classes;

  // Calls emit(k, i, p) with the probability of class k for each of `rows` rows, up to kRows, whose margins for
  // successive classes lie `stride` apart. The CPU takes many rows at once, in vector lanes; a GPU thread takes one.
  // `emit` may overwrite the margin that it is called for.
  template <size_t kRows, class Emit>
  HB_HD void probabilities(const double* margins, size_t stride, size_t rows, const Emit& emit) const {
    double top[kRows];
    double sum[kRows];
    for (size_t i = 0; i < rows; ++i) {
      top[i] = margins[i];
      sum[i] = 0;
    }
    for (size_t k = 1; k < classes; ++k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) top[i] = larger(top[i], margins[k * stride + i]);
    }
    for (size_t k = 0; k < classes; ++k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) sum[i] += math::exp(margins[k * stride + i] - top[i]);
    }
    for (size_t k = 0; k < classes; ++k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) emit(k, i, math::exp(margins[k * stride + i] - top[i]) / sum[i]);
    }
  }

  // Twice the diagonal of the true hessian, as in XGBoost: all the classes take their steps at once.
  HB_HD static Derivatives derivatives(double p, size_t k, double label) {
    return {label == static_cast<double>(k) ? p - 1 : p, larger(2 * p * (1 - p), kLeastHessian)};
  }
};

}  // namespace histboost
