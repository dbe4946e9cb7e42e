#pragma once

#include <cmath>
#include <cstddef>

#include "core/base/math.h"
#include "core/objective/gradient.h"

namespace histboost {

// Half the squared error, weighted by alpha where the label is above the prediction and by 1 - alpha elsewhere, summed
// over an output for each of some rising alphas. The predictions cannot cross: the first is its margin, and each of the
// others is the one before plus gap(its margin).
struct ExpectileError {
  static constexpr size_t kMost = 128;  // so that the alphas travel to a device as a kernel's argument
  static constexpr double kLeastGap = 1e-6;

  size_t count;
  double alphas[kMost];

  HB_HD static double gap(double margin) {
    return kLeastGap + larger(margin, 0.0) + math::log(1 + math::exp(-fabs(margin)));
  }

  static double margin_for_gap(double gap) {
    const double excess = larger(gap - kLeastGap, kLeastGap);
    return excess + math::log(1 - math::exp(-excess));
  }

  HB_HD static double side_weight(double alpha, double prediction, double label) {
    return prediction >= label ? 1 - alpha : alpha;
  }

  // Calls emit(k, i, derivatives) for output k of each of `rows` rows, up to kRows, whose margins for successive
  // outputs lie `stride` apart. A margin moves its own prediction and all later ones, so the sums run from the last.
  // The hessian leaves out the bend of the gap, which could make it negative.
  template <size_t kRows, class Emit>
  HB_HD void derivatives(const double* margins, size_t stride, const double* labels, size_t rows,
                         const Emit& emit) const {
    double gaps[kRows];
    double g[kRows];
    double h[kRows];
    for (size_t i = 0; i < rows; ++i) gaps[i] = g[i] = h[i] = 0;
    const auto add = [&](size_t k, size_t i, double prediction) {
      const double weight = side_weight(alphas[k], prediction, labels[i]);
      g[i] += weight * (prediction - labels[i]);
      h[i] += weight;
    };
    for (size_t k = 1; k < count; ++k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) gaps[i] += gap(margins[k * stride + i]);
    }
    for (size_t k = count - 1; k > 0; --k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) {
        add(k, i, margins[i] + gaps[i]);
        const double slope = math::sigmoid(margins[k * stride + i]);
        emit(k, i, Derivatives{slope * g[i], slope * slope * h[i]});
        gaps[i] -= gap(margins[k * stride + i]);
      }
    }
    HB_LANES for (size_t i = 0; i < rows; ++i) {
      add(0, i, margins[i]);
      emit(0, i, Derivatives{g[i], h[i]});
    }
  }
};

}  // namespace histboost
