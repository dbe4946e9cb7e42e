#pragma once

#include <vector>

#include "core/base/context.h"
#include "core/data/quantiles.h"

namespace histboost {

// Sorts by value and then by weight, with no NaN. That order is total, so the result depends neither on the order that
// the items came in nor on the threads.
void sort_totally(std::vector<WeightedValue>& items);
void sort_totally(Context& context, std::vector<WeightedValue>& items);

}  // namespace histboost
