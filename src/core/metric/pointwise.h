#pragma once

// Metrics that average a loss over every pair of a prediction and its label.

#include <cmath>

#include "core/data/weighted_mean.h"

namespace histboost {

constexpr double kLeastProbability = 1e-16;

template <class Loss>
double mean_loss(Context& context, Span<const double> predictions, const RowInfo& info, const Loss& loss) {
  double sum = 0;
  for (size_t first = 0; first < info.labels.size(); first += info.rows) {
    const double* p = &predictions[first];
    const double* y = &info.labels[first];
    sum += weighted_mean(context, info, [=](size_t row) { return loss(p[row], y[row]); });
  }
  return sum / static_cast<double>(info.targets());
}

inline double rmse(Context& context, Span<const double> predictions, const RowInfo& info) {
  return std::sqrt(mean_loss(context, predictions, info, [](double p, double y) { return (p - y) * (p - y); }));
}

inline double mae(Context& context, Span<const double> predictions, const RowInfo& info) {
  return mean_loss(context, predictions, info, [](double p, double y) { return std::fabs(p - y); });
}

inline double logloss(Context& context, Span<const double> predictions, const RowInfo& info) {
  return mean_loss(context, predictions, info, [](double p, double y) {
    return -y * math::log(larger(p, kLeastProbability)) - (1 - y) * math::log(larger(1 - p, kLeastProbability));
  });
}

inline double error_rate(Context& context, Span<const double> predictions, const RowInfo& info, double threshold) {
  return mean_loss(context, predictions, info, [=](double p, double y) { return p > threshold ? 1 - y : y; });
}

}  // namespace histboost
