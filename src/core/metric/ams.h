#pragma once

#include "core/base/sort.h"
#include "core/metric/metric.h"

namespace histboost {

inline double significance(double signal, double background) {
  const double padded = background + 10;
  return std::sqrt(2 * larger((signal + padded) * math::log(1 + signal / padded) - signal, 0.0));
}

// The approximate median significance of the Higgs boson challenge, for the `share` of the rows with the highest
// predictions. A share that takes no rows, or all, stands for the best threshold.
inline Score median_significance(double share) {
  return [share](Context& context, Span<const double> predictions, const RowInfo& info) {
    std::vector<WeightedValue> order;  // with each row's number in place of a weight
    for (size_t row = 0; row < info.rows; ++row) {
      const double key = std::isnan(predictions[row]) ? kInfinity : -predictions[row];
      if (info.weight(row) > 0) order.push_back({key, static_cast<double>(row)});
    }
    sort_totally(context, order);

    // In floats, so that a share that falls on a whole number of rows takes as many as in XGBoost.
    const auto taken = static_cast<size_t>(static_cast<float>(share) * static_cast<float>(order.size()));
    const bool seeks_best = taken == 0 || taken >= order.size();
    double signal = 0;
    double background = 0;
    double best = 0;
    for (size_t i = 0; i + 1 < order.size() && (seeks_best || i < taken); ++i) {
      const auto row = static_cast<size_t>(order[i].weight);
      (info.labels[row] > 0.5 ? signal : background) += info.weight(row);
      if (seeks_best && order[i].value != order[i + 1].value) best = larger(best, significance(signal, background));
    }
    return seeks_best ? best : significance(signal, background);
  };
}

}  // namespace histboost
