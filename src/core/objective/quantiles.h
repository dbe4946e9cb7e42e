#pragma once

#include <algorithm>
#include <cmath>

#include "core/base/context.h"
#include "core/data/row_info.h"

namespace histboost {

struct Residual {
  double value;
  double weight;  // above zero

  bool operator<(const Residual& other) const {
    return value != other.value ? value < other.value : weight < other.weight;
  }
};

// Weights of 0 and 1 only choose rows, which are then treated as rows without weights are.
inline bool has_graded_weights(Context& context, const RowInfo& info) {
  const bool own = std::any_of(info.weights.begin(), info.weights.end(), [](double w) { return w != 0 && w != 1; });
  return context.across_rows().any("comparing weights", own);
}

// The `alpha` quantile of one or more residuals, whatever their order, which it changes. It interpolates as R's type 6
// does, unless they are `weighted`: then it is the lowest value that has that share of the weight at or below it.
inline double residual_quantile(Span<Residual> residuals, double alpha, bool weighted) {
  if (weighted) {
    std::sort(residuals.begin(), residuals.end());
    double wanted = 0;
    for (const Residual& residual : residuals) wanted += residual.weight;
    wanted *= alpha;
    const Residual* at = residuals.begin();
    for (double passed = at->weight; passed < wanted && at + 1 < residuals.end();) passed += (++at)->weight;
    return at->value;
  }
  const auto count = static_cast<double>(residuals.size());
  const double place = std::clamp(alpha * (count + 1) - 1, 0.0, count - 1);
  Residual* below = &residuals[static_cast<size_t>(place)];
  std::nth_element(residuals.begin(), below, residuals.end());
  if (place == std::floor(place)) return below->value;
  const double above = std::min_element(below + 1, residuals.end())->value;
  return below->value + (place - std::floor(place)) * (above - below->value);
}

// That quantile of each run of residuals, or NaN for an empty one. Run i is those from starts[i] up to starts[i + 1],
// on all the ranks together. One rank is sent the whole of it.
std::vector<double> run_quantiles(Context& context, Span<Residual> residuals, Span<const size_t> starts, double alpha,
                                  bool weighted);

// Each of the quantiles of each column of labels.
std::vector<double> label_quantiles(Context& context, const RowInfo& info, const std::vector<double>& alphas);

}  // namespace histboost
