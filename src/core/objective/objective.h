#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/context.h"
#include "core/base/random.h"
#include "core/data/batch.h"
#include "core/objective/custom.h"
#include "core/objective/gamma.h"
#include "core/objective/hinge.h"
#include "core/objective/logistic.h"
#include "core/objective/poisson.h"
#include "core/objective/pseudo_huber.h"
#include "core/objective/softmax.h"
#include "core/objective/squared_error.h"
#include "core/objective/squared_log_error.h"
#include "core/objective/tweedie.h"

namespace histboost {

// A closed list, so that each back end can compile its own loop around each loss's arithmetic.

using Objective = std::variant<SquaredError, SquaredLogError, PseudoHuber, Logistic<LogitLink>, Logistic<IdentityLink>,
                               Hinge, Poisson, Gamma, Tweedie, Softmax, Custom>;

// Under XGBoost's names. Their defaults and ranges are declared in R/parameters.R.
struct ObjectiveParams {
  std::string objective;
  size_t num_class;
  double scale_pos_weight;
  double huber_slope;
  double tweedie_variance_power;
  double max_delta_step;
};

Objective make_objective(const ObjectiveParams& params);

// The number of margins a row, and so of trees a round.
size_t count_outputs(const Objective& objective, const RowInfo& info);

// Throws, naming `what` and the first row at fault, unless the objective can learn from these labels.
void check_labels(const Objective& objective, const RowInfo& info, const std::string& what);

// The starting margin of each output: from `base_score`, with one value an output, or if that is empty, estimated.
std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     Span<const double> base_score);

// Turns margins (rows x outputs) into predictions, in place.
void to_responses(Context& context, const Objective& objective, Span<double> margins);

// On the host. `margins` and `gradients` are rows x outputs. It is called once a round, with that round's draws, and
// may change what the objective has learnt.
void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random round, Gradient* gradients);

// If so, each leaf is refitted to this quantile of its rows' residuals: their labels for the output, less their
// margins.
std::optional<double> leaf_quantile(const Objective& objective, size_t output);

// Whether a row's gradients depend on that row alone, so that a device can compute them.
template <class Loss>
constexpr bool kIsPointwise = !std::is_same_v<Loss, Custom>;

inline bool is_pointwise(const Objective& objective) {
  return std::visit([](const auto& loss) { return kIsPointwise<std::decay_t<decltype(loss)>>; }, objective);
}

// The arrays that gradients are computed from and into, on the host or on a device.
struct GradientArrays {
  size_t rows;
  const double* margins;  // rows x outputs
  const double* labels;
  const double* weights;  // null if there are none
  Gradient* gradients;    // rows x outputs
};

// Fills the gradients of `count` rows from `first` on, up to kRows of them, for every output.
// `weight(row)` is a parameter so that unweighted loops compile without a branch.
template <size_t kRows, class Loss, class Weight>
HB_HD void fill_gradients(const Loss& loss, GradientArrays at, size_t outputs, size_t first, size_t count,
                          const Weight& weight) {
  if constexpr (std::is_same_v<Loss, Softmax>) {
    loss.template probabilities<kRows>(at.margins + first, at.rows, count, [&](size_t k, size_t i, double p) {
      const Gradient gradient = weighted(loss.derivatives(p, k, at.labels[first + i]), weight(first + i));
      at.gradients[k * at.rows + first + i].g = gradient.g;
      at.gradients[k * at.rows + first + i].h = gradient.h;
    });
  } else {
    for (size_t k = 0; k < outputs; ++k) {
      HB_LANES for (size_t row = first; row < first + count; ++row) {
        const size_t cell = k * at.rows + row;
        const Gradient gradient = weighted(loss.derivatives(at.margins[cell], at.labels[cell]), weight(row));
        at.gradients[cell].g = gradient.g;
        at.gradients[cell].h = gradient.h;
      }
    }
  }
}

template <size_t kRows, class Loss>
HB_HD void fill_gradients(const Loss& loss, GradientArrays at, size_t outputs, size_t first, size_t count) {
  if (at.weights == nullptr) {
    fill_gradients<kRows>(loss, at, outputs, first, count, [](size_t) { return 1.0; });
  } else {
    fill_gradients<kRows>(loss, at, outputs, first, count, [&](size_t row) { return at.weights[row]; });
  }
}

// Calls pass(loss, arrays, outputs) for each run of fill_gradients() over the rows that a pointwise objective needs.
// Each loss is trivially copyable.
template <class Pass>
void for_each_pass(const Objective& objective, GradientArrays arrays, size_t outputs, const Pass& pass) {
  const auto with_loss = [&](const auto& loss) {
    if constexpr (kIsPointwise<std::decay_t<decltype(loss)>>) pass(loss, arrays, outputs);
  };
  std::visit(with_loss, objective);
}

}  // namespace histboost
