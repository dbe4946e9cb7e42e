#pragma once

#include "core/base/context.h"
#include "core/objective/objective.h"
#include "core/tree/tree.h"

namespace histboost {

// Sets each leaf to `eta` times the objective's quantile of its rows' residuals. `leaves` has each row's leaf, or -1
// for a row that the tree did not learn from, and `margins` is rows x outputs.
void refit_leaves(Context& context, const Objective& objective, const RowInfo& info, Span<const double> margins,
                  Span<const int32_t> leaves, double eta, Tree& tree);

}  // namespace histboost
