#pragma once

#include "core/base/context.h"
#include "core/base/span.h"

namespace histboost::auc {

// Twice the number of pairs of a negative and a positive score in which the positive is higher, plus the number that
// are tied. That is twice the area under the ROC curve of rows without weights. No score is NaN. Both lists are
// rearranged.
uint64_t count_ordered_halves(Context& context, Span<double> negatives, Span<double> positives);

}  // namespace histboost::auc
