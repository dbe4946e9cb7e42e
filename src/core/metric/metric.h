#pragma once

#include <functional>
#include <string>

#include "core/base/context.h"
#include "core/data/batch.h"
#include "core/objective/objective.h"

namespace histboost {

// Scores predictions (rows x outputs, on the response scale), always of the same rows. The score does not depend on
// the threads, because early stopping, and with it the model, depends on the score.
using Score = std::function<double(Context&, Span<const double> predictions, const RowInfo&)>;

// For messages about labels that a metric cannot use. It checks them when it scores, since it may never be asked to.
constexpr const char* kScoredRows = "a matrix that is scored";

// Throws if there is no such metric for the objective's predictions of these rows.
Score make_metric(const std::string& name, const ObjectiveParams& params, const RowInfo& info);

}  // namespace histboost
