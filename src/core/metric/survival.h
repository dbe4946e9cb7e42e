#pragma once

#include "core/metric/metric.h"

namespace histboost {

// Of ratios of hazards: minus the log partial likelihood, for each event. As in XGBoost, each row counts once whatever
// its weight, unless that is zero.
Score cox_nloglik();

// These two are of predicted times, against the rows' bounds.
Score aft_nloglik(Aft model);
double interval_accuracy(Context& context, Span<const double> predictions, const RowInfo& info);

}  // namespace histboost
