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
  Span<const double> entries{};       // for Cox's model, the time after which each row is at risk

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

// Of this process's rows.
inline double total_weight(Context& context, const RowInfo& info) {
  if (info.weights.empty()) return static_cast<double>(info.rows);
  return exact_sum(context, info.rows, [&](size_t row) { return info.weights[row]; });
}

// The mean of a term for each row, under the rows' weights and over all the ranks. It does not depend on the order of
// the rows.
inline double mean_of_blocks(Context& context, const RowInfo& info, const FillTerms& fill) {
  const double* weights = info.weights.empty() ? nullptr : info.weights.data();
  std::array<ExactSum, 2> sums{sum_blocks(context, info.rows, fill, weights)};
  if (weights == nullptr) {
    sums[1].add(static_cast<double>(info.rows));
  } else {
    const auto copy = [weights](size_t first, size_t count, double* to) { std::copy_n(weights + first, count, to); };
    sums[1] = sum_blocks(context, info.rows, copy, nullptr);
  }
  add_up(context.across_rows(), {sums.data(), sums.size()});
  return sums[0].value() / sums[1].value();
}

template <class Term>
double weighted_mean(Context& context, const RowInfo& info, const Term& term) {
  return mean_of_blocks(context, info, fill_with(context.simd(), term));
}

}  // namespace histboost
