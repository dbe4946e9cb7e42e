#pragma once

// Metrics that average a loss over every pair of a prediction `p` and its label `y`.

#include "core/metric/metric.h"
#include "core/objective/labels.h"

namespace histboost {

constexpr double kLeastProbability = 1e-16;

template <class Loss>
Score mean_of(Loss loss) {
  return [loss](Context& context, Span<const double> predictions, const RowInfo& info) {
    double sum = 0;
    for (size_t target = 0; target < info.targets; ++target) {
      const double* p = predictions.data() + target * info.rows;
      const double* y = info.labels_of(target);
      sum += weighted_mean(context, info, [=](size_t row) { return loss(p[row], y[row]); });
    }
    return sum / static_cast<double>(info.targets);
  };
}

template <class Residual>
Score root_mean_square_of(Residual residual) {
  return [residual](Context& context, Span<const double> predictions, const RowInfo& info) {
    const auto square = [=](double p, double y) { return residual(p, y) * residual(p, y); };
    return std::sqrt(mean_of(square)(context, predictions, info));
  };
}

// The mean of loss(alpha, p, y), with outputs for every column of labels at each level in turn.
template <class Loss>
Score mean_over_levels(const std::vector<double>& alphas, Loss loss) {
  return [alphas, loss](Context& context, Span<const double> predictions, const RowInfo& info) {
    double sum = 0;
    for (size_t k = 0; k < alphas.size(); ++k) {
      const auto at_level = [loss, alpha = alphas[k]](double p, double y) { return loss(alpha, p, y); };
      sum += mean_of(at_level)(context, predictions.subspan(k * info.labels.size(), info.labels.size()), info);
    }
    return sum / static_cast<double>(alphas.size());
  };
}

namespace losses {

constexpr auto difference = [](double p, double y) { return p - y; };
constexpr auto log_ratio = [](double p, double y) { return math::log(p + 1) - math::log(y + 1); };
constexpr auto absolute = [](double p, double y) { return std::fabs(p - y); };
constexpr auto relative = [](double p, double y) { return std::fabs((p - y) / y); };

constexpr auto pinball = [](double alpha, double p, double y) { return (p >= y ? 1 - alpha : -alpha) * (p - y); };
constexpr auto expectile = [](double alpha, double p, double y) { return pinball(alpha, p, y) * std::fabs(p - y); };

constexpr auto logistic = [](double p, double y) {
  return -y * math::log(larger(p, kLeastProbability)) - (1 - y) * math::log(larger(1 - p, kLeastProbability));
};

constexpr auto poisson = [](double p, double y) {
  const double mean = larger(p, kLeastProbability);
  return math::log_gamma(y + 1) + mean - y * math::log(mean);
};

// For a shape of 1.
constexpr auto gamma = [](double p, double y) {
  const double mean = larger(p, 1e-6);
  return y / mean + math::log(mean);
};

constexpr auto gamma_deviance = [](double p, double y) {
  const double ratio = (y + 1e-6) / (p + 1e-6);
  return 2 * (ratio - math::log(ratio) - 1);
};

inline auto misclassified(double threshold) {
  return [=](double p, double y) { return p > threshold ? 1 - y : y; };
}

inline auto pseudo_huber(double slope) {
  return [=](double p, double y) { return slope * slope * (std::sqrt(1 + ((p - y) / slope) * ((p - y) / slope)) - 1); };
}

// Without the terms that depend on the label alone. At a power of 1 the first term is taken in the limit.
inline auto tweedie(double power) {
  return [=](double p, double y) {
    const double log_p = math::log(p);
    const double observed = power == 1 ? log_p : math::exp((1 - power) * log_p) / (1 - power);
    return math::exp((2 - power) * log_p) / (2 - power) - y * observed;
  };
}

}  // namespace losses

// These two are of class probabilities.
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
