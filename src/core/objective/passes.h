#pragma once

// The loops over rows that pointwise objectives need, which each back end compiles for itself.

#include "core/objective/objective.h"

namespace histboost {

// The arrays that gradients are computed from and into, on the host or on a device.
struct GradientArrays {
  size_t rows;
  const double* margins;  // rows x outputs
  const double* labels;
  const double* lower_bounds;
  const double* upper_bounds;
  const double* weights;  // null if there are none
  Gradient* gradients;    // rows x outputs
};

// Fills the gradients of `count` rows from `first` on, up to kRows of them, for every output.
// `weight(row)` is a parameter so that unweighted loops compile without a branch. Everything comes by value: a load
// through a reference that only some rows need would keep the loop out of vector lanes.
template <size_t kRows, class Loss, class Weight>
HB_HD void fill_gradients(Loss loss, GradientArrays at, size_t outputs, size_t first, size_t count, Weight weight) {
  const auto store = [&](size_t k, size_t i, Derivatives derivatives) {
    const Gradient gradient = weighted(derivatives, weight(first + i));
    at.gradients[k * at.rows + first + i].g = gradient.g;
    at.gradients[k * at.rows + first + i].h = gradient.h;
  };
  if constexpr (std::is_same_v<Loss, Softmax>) {
    loss.template probabilities<kRows>(at.margins + first, at.rows, count, [&](size_t k, size_t i, double p) {
      store(k, i, loss.derivatives(p, k, at.labels[first + i]));
    });
  } else if constexpr (std::is_same_v<Loss, ExpectileError>) {
    loss.template derivatives<kRows>(at.margins + first, at.rows, at.labels + first, count, store);
  } else if constexpr (std::is_same_v<Loss, Aft>) {
    for (size_t row = first; row < first + count; ++row) {
      store(0, row - first, loss.derivatives(at.margins[row], at.lower_bounds[row], at.upper_bounds[row]));
    }
  } else if constexpr (kIsDistribution<Loss>) {
    for (size_t row = first; row < first + count; ++row) {
      const auto pair = loss.derivatives(at.margins[row], at.margins[at.rows + row], at.labels[row]);
      store(0, row - first, pair.mean);
      store(1, row - first, pair.spread);
    }
  } else if constexpr (kIsSpread<Loss>) {
    for (size_t row = first; row < first + count; ++row) {
      store(0, row - first, loss.derivatives(at.margins[row], at.lower_bounds[row], at.labels[row]));
    }
  } else {
    for (size_t k = 0; k < outputs; ++k) {
      const size_t cell = k * at.rows + first;
      HB_LANES for (size_t i = 0; i < count; ++i) {
        store(k, i, loss.derivatives(at.margins[cell + i], at.labels[cell + i]));
      }
    }
  }
}

template <size_t kRows, class Loss>
HB_HD void fill_gradients(const Loss& loss, GradientArrays at, size_t outputs, size_t first, size_t count) {
  if (at.weights == nullptr) {
    fill_gradients<kRows>(loss, at, outputs, first, count, [](size_t) { return 1.0; });
  } else {
    fill_gradients<kRows>(loss, at, outputs, first, count, [at](size_t row) { return at.weights[row]; });
  }
}

// Calls pass(loss, arrays, outputs) for each run of fill_gradients() over the rows that a pointwise objective needs.
// Each loss is trivially copyable.
template <class Pass>
void for_each_pass(const Objective& objective, GradientArrays arrays, size_t outputs, const Pass& pass) {
  const auto with_loss = [&](const auto& loss) {
    using Loss = std::decay_t<decltype(loss)>;
    if constexpr (std::is_same_v<Loss, QuantileError>) {
      for (const double alpha : loss.alphas) {
        pass(Pinball{alpha}, arrays, 1);
        arrays.margins += arrays.rows;
        arrays.gradients += arrays.rows;
      }
    } else if constexpr (Loss::kIsPointwise) {
      pass(loss, arrays, outputs);
    }
  };
  std::visit(with_loss, objective);
}

}  // namespace histboost
