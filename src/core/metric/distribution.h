#pragma once

// Metrics of whole distributions: of a mean and a spread, or of the chances of ordered classes.

#include "core/metric/metric.h"

namespace histboost {

template <class Family>
Score likelihood_of(const Distribution<Family>& /*loss*/) {
  return [](Context& context, Span<const double> parameters, const RowInfo& info) {
    return weighted_mean(context, info, [&](size_t row) {
      return Family::loss(parameters[row], parameters[info.rows + row], info.labels[row]);
    });
  };
}

template <class Family>
Score likelihood_of(const Spread<Family>& /*loss*/) {
  return [](Context& context, Span<const double> spreads, const RowInfo& info) {
    return weighted_mean(context, info, [&](size_t row) {
      return Family::loss(info.lower_bounds[row], spreads[row], info.labels[row]);
    });
  };
}

// Empty for an objective that has no distribution.
template <class Other>
Score likelihood_of(const Other& /*loss*/) {
  return {};
}

// A metric of one prediction a row, for the first of a distribution's parameters.
inline Score of_the_mean(Score score) {
  return [score = std::move(score)](Context& context, Span<const double> parameters, const RowInfo& info) {
    return score(context, parameters.subspan(0, info.rows), info);
  };
}

// The ranked probability score: the mean, over the cuts between classes, of the squared error in the chance of being
// below that cut. So a near miss costs less than a far one.
inline Score ranked_probability(size_t classes) {
  return [classes](Context& context, Span<const double> chances, const RowInfo& info) {
    check_class_labels(info, classes, kScoredRows, "rps");
    return weighted_mean(context, info, [&](size_t row) {
      double below = 0;
      double sum = 0;
      for (size_t k = 0; k + 1 < classes; ++k) {
        below += chances[k * info.rows + row];
        sum += losses::Squared()(below, info.labels[row] <= static_cast<double>(k) ? 1 : 0);
      }
      return sum / static_cast<double>(classes - 1);
    });
  };
}

}  // namespace histboost
