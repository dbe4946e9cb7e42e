#pragma once

#include <vector>

#include "core/objective/objective.h"

namespace histboost {

// For each output, the constant that gives the least loss when it is added to the rows' base margins, as the intercept
// of a GLM with an offset and no features does. Absent base margins count as zeros.
//
// It is zero for a loss that only compares rows with each other, as Cox's and those for ranking do.
std::vector<double> fit_intercept(Context& context, Objective objective, const RowInfo& info);

}  // namespace histboost
