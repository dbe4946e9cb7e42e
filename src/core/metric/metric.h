#pragma once

#include <functional>
#include <string>

#include "core/base/context.h"
#include "core/data/batch.h"

namespace histboost {

// Scores predictions (rows x outputs, on the response scale). The score does not depend on the order of the rows,
// because early stopping, and with it the model, depends on the score.
using Score = std::function<double(Context&, Span<const double> predictions, const RowInfo&)>;

struct Metric {
  std::string name;
  Score score;
};

// Throws if there is no such metric for predictions of this kind: by class, or one for each label.
Metric make_metric(const std::string& name, bool by_class, double huber_slope);

}  // namespace histboost
