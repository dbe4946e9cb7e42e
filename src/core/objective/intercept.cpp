#include "core/objective/intercept.h"

#include <cmath>

#include "core/base/buffer.h"

namespace histboost {
namespace {

// Newton's steps towards the minimum of a convex loss, within a trust region. Bare steps can diverge where the loss is
// nearly straight, as the pseudo-Huber loss is far from the labels.
class NewtonSteps {
 public:
  double next(double g, double h) {
    if (g * last_ > 0) {  // the last step went past the minimum
      limit_ = std::fabs(last_) / 2;
      growth_ = 1.2;
    } else if (std::fabs(last_) == limit_) {
      limit_ *= growth_;
    }
    const double size = std::fabs(g) / h;  // not a number if both have overflowed
    return last_ = std::copysign(size < limit_ ? size : limit_, -g);
  }

 private:
  double last_ = 0;
  double limit_ = 1;
  double growth_ = 2;
};

double offset_of(const RowInfo& info, size_t output, size_t row) {
  return info.base_margins.empty() ? 0 : info.base_margins[output * info.rows + row];
}

std::vector<double> residual_quantiles(Context& context, const Objective& objective, const RowInfo& info) {
  std::vector<double> quantiles(count_outputs(objective, info.targets));
  std::vector<double> residuals(info.rows);
  RowInfo shifted = info;
  shifted.labels = residuals;
  shifted.targets = 1;
  for (size_t k = 0; k < quantiles.size(); ++k) {
    const double* labels = info.labels_of(info.targets > 1 ? k : 0);
    for (size_t row = 0; row < info.rows; ++row) residuals[row] = labels[row] - offset_of(info, k, row);
    quantiles[k] = label_quantiles(context, shifted, {leaf_quantile(objective, k).value_or(0.5)})[0];
  }
  return quantiles;
}

}  // namespace

std::vector<double> fit_intercept(Context& context, Objective objective, const RowInfo& info) {
  const size_t outputs = count_outputs(objective, info.targets);
  const size_t rows = info.rows;
  if (!info.base_margins.empty() && info.base_margins.size() != rows * outputs) {
    fail("The offset or `base_margin` must have ", outputs, " value(s) for each of the ", rows, " rows, but has ",
         info.base_margins.size(), " in all.");
  }
  if (!is_pointwise(objective) && !std::holds_alternative<Ordinal>(objective)) return std::vector<double>(outputs);
  if (leaf_quantile(objective, 0)) return residual_quantiles(context, objective, info);

  std::vector<double> intercept = starting_margins(context, objective, info, {});
  for (size_t k = 0; k < outputs; ++k) {
    intercept[k] -= weighted_mean(context, info, [&](size_t row) { return offset_of(info, k, row); });
  }

  // The gradients are floats, so their sum is as good as zero once it is this small beside the sum of their sizes.
  constexpr double kTolerance = 1e-7;
  constexpr int kMostSteps = 200;
  const Buffer<double> margins(rows * outputs);
  const Buffer<Gradient> gradients(rows * outputs);
  std::vector<NewtonSteps> steps(outputs);
  bool has_moved = true;
  for (int step = 0; step < kMostSteps && std::exchange(has_moved, false); ++step) {
    for (size_t k = 0; k < outputs; ++k) {
      for (size_t row = 0; row < rows; ++row) margins[k * rows + row] = offset_of(info, k, row) + intercept[k];
    }
    compute_gradients(context, objective, info, margins, Random(), gradients.data());
    for (size_t k = 0; k < outputs; ++k) {
      const Gradient* own = &gradients[k * rows];
      const auto sum = [&](const auto& term) {
        constexpr double kLargest = std::numeric_limits<float>::max();
        return sum_over_rows(context, rows,
                             [&](size_t row) { return smaller(larger<double>(term(own[row]), -kLargest), kLargest); });
      };
      const double g = sum([](Gradient pair) { return pair.g; });
      if (std::fabs(g) <= kTolerance * sum([](Gradient pair) { return std::fabs(pair.g); })) continue;
      const double next = intercept[k] + steps[k].next(g, sum([](Gradient pair) { return pair.h; }));
      has_moved |= std::exchange(intercept[k], next) != next;
    }
  }
  return intercept;
}

}  // namespace histboost
