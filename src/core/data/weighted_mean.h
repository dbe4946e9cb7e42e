#pragma once

#include "core/collective/sums.h"
#include "core/data/batch.h"

namespace histboost {

// The mean of term(row) under the rows' weights, over all the ranks. It does not depend on the order of the rows.
template <class Term>
double weighted_mean(Context& context, const RowInfo& info, const Term& term) {
  const double* weights = info.weights.data();
  const auto weighted_term = [&](size_t row) {
    const double product = weights[row] * term(row);
    return weights[row] > 0 ? product : 0;  // even if the term is not finite
  };
  std::array<ExactSum, 2> sums;
  if (info.weights.empty()) {
    sums[0] = sum_terms(context, info.rows, term);
    sums[1].add(static_cast<double>(info.rows));
  } else {
    sums[0] = sum_terms(context, info.rows, weighted_term);
    sums[1] = sum_terms(context, info.rows, [&](size_t row) { return weights[row]; });
  }
  add_up(info.share.group, {sums.data(), sums.size()});
  return sums[0].value() / sums[1].value();
}

}  // namespace histboost
