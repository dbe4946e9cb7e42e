#pragma once

#include "core/base/exact_sum.h"
#include "core/data/batch.h"

namespace histboost {

// The mean of term(row) under the rows' weights. It does not depend on the order of the rows.
template <class Term>
double weighted_mean(Context& context, const RowInfo& info, const Term& term) {
  if (info.weights.empty()) return exact_sum(context, info.rows, term) / static_cast<double>(info.rows);
  const double* weights = info.weights.data();
  const auto weighted_term = [&](size_t row) {
    const double product = weights[row] * term(row);
    return weights[row] > 0 ? product : 0;  // even if the term is not finite
  };
  return exact_sum(context, info.rows, weighted_term) /
         exact_sum(context, info.rows, [&](size_t row) { return weights[row]; });
}

}  // namespace histboost
