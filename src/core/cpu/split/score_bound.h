#pragma once

#include "core/cpu/histogram/histogram.h"

namespace histboost::cpu {

// No numeric split of a dense column with these `count` slots scores more than this. It is worked out in floats,
// several times faster than the scores themselves. Infinite if there is no quick bound.
double bound_on_scores(Simd simd, const LeafLoss& loss, HistogramView sums, size_t count);

}  // namespace histboost::cpu
