#pragma once

#include "core/base/buffer.h"
#include "core/metric/metric.h"
#include "core/objective/labels.h"

namespace histboost {

// As in XGBoost, a row counts once whatever its weight, unless that is zero. XGBoost has no rows with entries, and
// those count by their weights, as Fine and Gray's must.
inline double weight_in_cox_nloglik(const RowInfo& info, size_t row) {
  return info.entries.empty() && info.weight(row) > 0 ? 1 : info.weight(row);
}

// Of ratios of hazards: minus the log partial likelihood, for each event.
inline Score cox_nloglik_of_one_stratum() {
  return [kept = std::optional<RiskSets>()](Context& context, Span<const double> predictions,
                                            const RowInfo& info) mutable {
    const RiskSets& sets = kept ? *kept : kept.emplace(context, info);
    const auto weight = [&](size_t place) { return weight_in_cox_nloglik(info, sets.row(place)); };
    Buffer<double> hazards(sets.size());
    Buffer<double> at_risk(sets.size());
    context.parallel_blocks(sets.size(), 32768, [&](size_t begin, size_t end, int) {
      for (size_t place = begin; place < end; ++place) hazards[place] = weight(place) * predictions[sets.row(place)];
    });
    sets.sum_at_risk(hazards, at_risk);
    const auto events = [&](size_t place) { return sets.is_event(place) ? weight(place) : 0.0; };
    const auto loss = [&](size_t place) {
      return events(place) * math::log(sets.is_event(place) ? weight(place) * at_risk[place] / hazards[place] : 1);
    };
    return exact_sum(context, sets.size(), loss) / exact_sum(context, sets.size(), events);
  };
}

// With strata, the mean of theirs, weighted by their numbers of events.
inline Score cox_nloglik() {
  return [kept = std::optional<Strata>(), scores = std::vector{cox_nloglik_of_one_stratum()}](
             Context& context, Span<const double> predictions, const RowInfo& info) mutable {
    if (info.strata.empty()) return scores[0](context, predictions, info);
    const Strata& strata = kept ? *kept : kept.emplace(info);
    scores.resize(strata.size(), cox_nloglik_of_one_stratum());
    double total = 0;
    double all_events = 0;
    for (size_t s = 0; s < strata.size(); ++s) {
      const RowInfo own = strata.info(s);
      double events = 0;
      for (size_t row = 0; row < own.rows; ++row) events += own.labels[row] > 0 ? weight_in_cox_nloglik(own, row) : 0;
      const std::vector<double> own_predictions = strata.take(s, predictions);
      if (events > 0) total += events * scores[s](context, own_predictions, own);
      all_events += events;
    }
    return total / all_events;
  };
}

// These two are of predicted times, against the rows' bounds.
inline Score aft_nloglik(Aft model) {
  return [model](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_bounds(info, kScoredRows, "aft-nloglik");
    const double most = -math::log(1e-12);  // XGBoost's floor under a likelihood
    return weighted_mean(context, info, [&](size_t row) {
      return smaller(model.loss(math::log(predictions[row]), info.lower_bounds[row], info.upper_bounds[row]), most);
    });
  };
}

inline double interval_accuracy(Context& context, Span<const double> predictions, const RowInfo& info) {
  check_bounds(info, kScoredRows, "interval-regression-accuracy");
  return weighted_mean(context, info, [&](size_t row) {
    return predictions[row] >= info.lower_bounds[row] && predictions[row] <= info.upper_bounds[row] ? 1.0 : 0.0;
  });
}

}  // namespace histboost
