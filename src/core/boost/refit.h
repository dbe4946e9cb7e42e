#pragma once

#include "core/base/buffer.h"
#include "core/objective/objective.h"
#include "core/tree/sampling.h"
#include "core/tree/tree.h"

namespace histboost {

// A node whose quantile is NaN keeps its value.
inline void set_leaves(const std::vector<double>& quantiles, double eta, size_t k, Tree& tree) {
  for (size_t node = 0; node < quantiles.size(); ++node) {
    if (!std::isnan(quantiles[node])) tree.value(node, k) = eta * quantiles[node];
  }
}

// Adds a constant to a tree under the log link, so that with it the predictions add up to the labels.
inline void balance_totals(Context& context, const RowInfo& info, Span<const double> margins,
                           Span<const int32_t> leaves, Tree& tree) {
  for (size_t k = 0; k < tree.leaf_size; ++k) {
    const double* before = margins.data() + (tree.output + k) * info.rows;
    const double* labels = info.labels_of(tree.output + k);
    const auto predict = [&](size_t row) { return math::exp(before[row] + tree.weight * tree.value(leaves[row], k)); };
    const double ratio =
        weighted_mean(context, info, [=](size_t row) { return labels[row]; }) / weighted_mean(context, info, predict);
    const double shift = math::log(ratio) / tree.weight;
    for (size_t node = 0; node < tree.nodes.size() && std::isfinite(shift); ++node) tree.value(node, k) += shift;
  }
}

// Sets to -1 the `leaves` of the rows that a tree did not learn from. `sampled` is empty, or has the gradients of the
// tree's outputs after they were sampled by their sizes.
inline void leave_out_unsampled(const RowSample& sample, Span<const Gradient> sampled, Span<int32_t> leaves) {
  for (size_t row = 0; row < leaves.size(); ++row) {
    const size_t outputs = sampled.size() / leaves.size();
    const bool is_idle = outputs > 0 && MaxGradient::of(&sampled[row], leaves.size(), outputs).is_zero();
    if (is_idle || !sample.draws(row)) leaves[row] = -1;
  }
}

// Sets each leaf to `eta` times the objective's quantile of its rows' residuals. `leaves` has each row's leaf, or -1
// for a row that the tree did not learn from, and `margins` is rows x outputs.
inline void refit_leaves(Context& context, const Objective& objective, const RowInfo& info, Span<const double> margins,
                         Span<const int32_t> leaves, double eta, Tree& tree) {
  const auto counts = [&](size_t row) { return leaves[row] >= 0 && info.weight(row) > 0; };
  const bool weighted = has_graded_weights(context, info);

  // A counting sort by leaf, in which each thread's share of the rows has its own places.
  const size_t nodes = tree.nodes.size();
  const size_t share = std::max<size_t>(16384, divide_up(info.rows, context.threads()));
  const size_t shares = divide_up(info.rows, share);
  std::vector<std::vector<size_t>> places(shares, std::vector<size_t>(nodes));
  context.parallel_blocks(info.rows, share, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      if (counts(row)) ++places[begin / share][leaves[row]];
    }
  });
  std::vector<size_t> starts(nodes + 1);
  for (size_t node = 0, next = 0; node < nodes; starts[++node] = next) {
    for (std::vector<size_t>& own : places) next += std::exchange(own[node], next);
  }

  const Buffer<Residual> residuals(starts.back());
  for (size_t k = 0; k < tree.leaf_size; ++k) {
    const size_t output = tree.output + k;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a tree is grown only on rows with labels
    const double* labels = info.labels_of(output % info.targets);
    context.parallel_blocks(info.rows, share, [&](size_t begin, size_t end, int) {
      std::vector<size_t> next = places[begin / share];
      for (size_t row = begin; row < end; ++row) {
        if (counts(row))
          residuals[next[leaves[row]]++] = {labels[row] - margins[output * info.rows + row], info.weight(row)};
      }
    });
    const double alpha = leaf_quantile(objective, output).value_or(0.5);
    set_leaves(run_quantiles(context, residuals, starts, alpha, weighted), eta, k, tree);
  }
}

}  // namespace histboost
