#pragma once

#include "core/metric/metric.h"

namespace histboost {

// The weighted mean of a loss over the rows of `info`, against its labels for one `target`. A row's prediction is the
// `link` of its margin. `places` says where each row's margin is, unless they are in order.
double mean_loss(Context& context, const losses::Any& loss, Link link, const double* margins,
                 Span<const int32_t> places, const RowInfo& info, size_t target = 0);

}  // namespace histboost
