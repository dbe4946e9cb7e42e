#pragma once

#include "core/base/context.h"
#include "core/base/random.h"
#include "core/base/span.h"
#include "core/data/row_info.h"
#include "core/objective/gradient.h"

namespace histboost {

// Minimal variance sampling (Ibragimov and Gusev, 2019). Keeps about `fraction` of the rows, with probabilities that
// grow with their gradients, and divides those by the probability so that sums stay unbiased. Other rows get zeros.
// Both arrays are rows x the tree's outputs.
void sample_by_gradient(Context& context, Span<const Gradient> gradients, const RowInfo& info, double fraction,
                        Random tree, Span<Gradient> out);

}  // namespace histboost
