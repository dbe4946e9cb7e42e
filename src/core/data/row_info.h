#pragma once

#include "core/base/exact_sum.h"

namespace histboost {

// What is known of some rows besides their features. Matrices are stored by column; absent fields are empty.
struct RowInfo {
  size_t rows = 0;
  Span<const double> labels{};        // rows x targets
  Span<const double> weights{};       // a row whose weight is zero has no influence on anything
  Span<const double> groups{};        // the sizes of the runs of rows that are ranked together
  Span<const double> lower_bounds{};  // of censored times
  Span<const double> upper_bounds{};
  Span<const double> base_margins{};  // rows x outputs, in place of a model's starting margins
  Span<const double> strata{};        // a number for each row: Cox's risk sets hold only rows that have the same

  // These speak for the rows of all the ranks, since one may have none of its own. settle() works them out.
  size_t targets = 0;
  bool has_groups = false;
  size_t first_row = 0;  // the number of this rank's first row among all

  void settle(Communicator ranks) {
    targets = ranks.max("comparing labels", rows == 0 ? 0 : labels.size() / rows);
    has_groups = ranks.any("comparing labels", !groups.empty());
    first_row = ranks.count_before("comparing labels", rows);
  }

  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const double* labels_of(size_t target) const { return labels.data() + target * rows; }
};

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
  add_up(context.across_rows(), {sums.data(), sums.size()});
  return sums[0].value() / sums[1].value();
}

}  // namespace histboost
