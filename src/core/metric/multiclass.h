#pragma once

// Metrics of class probabilities.

#include "core/metric/metric.h"
#include "core/metric/pointwise.h"
#include "core/objective/labels.h"

namespace histboost {

inline Score mlogloss(size_t classes) {
  return [classes](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_class_labels(info, classes, kScoredRows, "mlogloss");
    return weighted_mean(context, info, [&](size_t row) {
      return -math::log(
          larger(predictions[static_cast<size_t>(info.labels[row]) * info.rows + row], kLeastProbability));
    });
  };
}

inline Score merror(size_t classes) {
  return [classes](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_class_labels(info, classes, kScoredRows, "merror");
    return weighted_mean(context, info, [&](size_t row) {
      size_t best = row;
      for (size_t cell = row + info.rows; cell < predictions.size(); cell += info.rows) {
        if (predictions[cell] > predictions[best]) best = cell;
      }
      return best == static_cast<size_t>(info.labels[row]) * info.rows + row ? 0.0 : 1.0;
    });
  };
}

}  // namespace histboost
