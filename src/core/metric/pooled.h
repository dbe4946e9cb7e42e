#pragma once

#include "core/metric/metric.h"

namespace histboost {

// For a metric that sorts all the rows, and so cannot be added up from the ranks' shares. Rank 0 is sent every row's
// predictions, label and weight, and scores them as one process would.
Score pooled(Score score, size_t outputs);

}  // namespace histboost
