#pragma once

// Metrics that average a loss over every pair of a prediction `p` and its label `y`.

#include "core/metric/mean_loss.h"
#include "core/objective/labels.h"

namespace histboost {

inline Metric mean_of(const losses::Any& loss) {
  const auto on_host = [loss](Context& context, Span<const double> predictions, const RowInfo& info) {
    double sum = 0;
    for (size_t target = 0; target < info.targets; ++target) {
      sum += mean_loss(context, loss, Link::identity, predictions.data() + target * info.rows, {}, info, target);
    }
    return sum / static_cast<double>(info.targets);
  };
  return {on_host, MeanLoss{loss}};
}

inline Metric root_mean_of(const losses::Any& loss) {
  const auto on_host = [mean = mean_of(loss).on_host](Context& context, Span<const double> p, const RowInfo& info) {
    return std::sqrt(mean(context, p, info));
  };
  return {on_host, MeanLoss{loss, true}};
}

// The mean of Loss{alpha}, with outputs for every column of labels at each level in turn.
template <class Loss>
Metric mean_over_levels(const std::vector<double>& alphas) {
  if (alphas.size() == 1) return mean_of(Loss{alphas[0]});
  return {[alphas](Context& context, Span<const double> predictions, const RowInfo& info) {
    double sum = 0;
    for (size_t k = 0; k < alphas.size(); ++k) {
      const Span<const double> own = predictions.subspan(k * info.labels.size(), info.labels.size());
      sum += mean_of(Loss{alphas[k]}).on_host(context, own, info);
    }
    return sum / static_cast<double>(alphas.size());
  }};
}

// These two are of class probabilities.
inline Metric mlogloss(size_t classes) {
  const auto on_host = [classes](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_class_labels(info, classes, kScoredRows, "mlogloss");
    return weighted_mean(context, info, [&](size_t row) {
      return losses::Surprise()(predictions[static_cast<size_t>(info.labels[row]) * info.rows + row], 1);
    });
  };
  return {on_host, MeanLoss{losses::Surprise(), false, true}};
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
