#pragma once

#include "core/metric/metric.h"

namespace histboost {

// The approximate median significance of the Higgs boson challenge, for the `share` of the rows with the highest
// predictions. A share that takes no rows, or all, stands for the best threshold.
Score median_significance(double share);

}  // namespace histboost
