#pragma once

#include "core/base/buffer.h"
#include "core/base/sort.h"
#include "core/data/row_info.h"

namespace histboost {

using Residual = WeightedValue;  // whose weight is above zero

// Weights of 0 and 1 only choose rows, which are then treated as rows without weights are.
inline bool has_graded_weights(Context& context, const RowInfo& info) {
  const bool own = std::any_of(info.weights.begin(), info.weights.end(), [](double w) { return w != 0 && w != 1; });
  return context.across_rows().any("comparing weights", own);
}

// Where the `alpha` quantile of some values falls among them, counted from 0.
HB_HD inline double quantile_place(double alpha, size_t count) {
  const auto size = static_cast<double>(count);
  return smaller(larger(alpha * (size + 1) - 1, 0.0), size - 1);
}

// The `alpha` quantile of one or more residuals, whatever their order, which it changes. It interpolates as R's type 6
// does, unless they are `weighted`: then it is the lowest value that has that share of the weight at or below it.
inline double residual_quantile(Span<Residual> residuals, double alpha, bool weighted) {
  if (weighted) {
    std::sort(residuals.begin(), residuals.end());
    double wanted = 0;
    for (const Residual& residual : residuals) wanted += residual.weight;
    wanted *= alpha;
    const Residual* at = residuals.begin();
    for (double passed = at->weight; passed < wanted && at + 1 < residuals.end();) passed += (++at)->weight;
    return at->value;
  }
  const double place = quantile_place(alpha, residuals.size());
  Residual* below = &residuals[static_cast<size_t>(place)];
  std::nth_element(residuals.begin(), below, residuals.end());
  if (place == std::floor(place)) return below->value;
  const double above = std::min_element(below + 1, residuals.end())->value;
  return below->value + (place - std::floor(place)) * (above - below->value);
}

// Gives each rank a stretch of the runs, with about as many residuals in all as the others'. `starts` has those of
// each rank in turn. Returns each stretch's first run, and one more for the end.
inline std::vector<size_t> assign_runs(const std::vector<size_t>& starts, size_t ranks) {
  const size_t runs = starts.size() / ranks - 1;
  std::vector<size_t> before(runs + 1);
  for (size_t i = 0; i < starts.size(); ++i) before[i % (runs + 1)] += starts[i];
  std::vector<size_t> firsts(ranks + 1, runs);
  for (size_t rank = 0; rank < ranks; ++rank) {
    firsts[rank] = std::lower_bound(before.begin(), before.end(), before.back() * rank / ranks) - before.begin();
  }
  return firsts;
}

// residual_quantile() of each run of residuals, or NaN for an empty one. Run i is those from starts[i] up to
// starts[i + 1], on all the ranks together. One rank is sent the whole of it.
inline std::vector<double> run_quantiles(Context& context, Span<Residual> residuals, Span<const size_t> starts,
                                         double alpha, bool weighted) {
  const Communicator ranks = context.across_rows();
  const size_t runs = starts.size() - 1;
  std::vector<double> quantiles(runs, kNaN);
  const auto finish = [&](size_t run, Span<Residual> all) {
    if (!all.empty()) quantiles[run] = residual_quantile(all, alpha, weighted);
  };
  const auto stretch = [&](size_t first, size_t end) {
    return residuals.subspan(starts[first], starts[end] - starts[first]);
  };
  if (ranks.is_alone()) {
    context.parallel_for(runs, [&](size_t run, int) { finish(run, stretch(run, run + 1)); });
    return quantiles;
  }

  const std::vector<size_t> all_starts = ranks.concatenate("counting residuals", starts);
  const std::vector<size_t> firsts = assign_runs(all_starts, ranks.size());
  std::vector<Bytes> parts(ranks.size());
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    parts[rank] = as_bytes<Residual>(stretch(firsts[rank], firsts[rank + 1]));
  }
  parts = ranks.exchange("sending residuals", parts);

  const size_t first = firsts[ranks.rank()];
  const size_t count = firsts[ranks.rank() + 1] - first;
  context.parallel_for(count, [&](size_t i, int) {
    std::vector<Residual> all;
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      const size_t* theirs = &all_starts[rank * starts.size() + first];
      const Residual* part = from_bytes<Residual>(parts[rank]).data();
      all.insert(all.end(), part + (theirs[i] - theirs[0]), part + (theirs[i + 1] - theirs[0]));
    }
    finish(first + i, all);
  });
  return ranks.concatenate<double>("sharing quantiles", {quantiles.data() + first, count});
}

// Each of the quantiles of each column of labels.
inline std::vector<double> label_quantiles(Context& context, const RowInfo& info, const std::vector<double>& alphas) {
  const bool is_weighted = has_graded_weights(context, info);
  std::vector<double> scores;
  const Buffer<Residual> labels(info.rows);
  for (size_t target = 0; target < info.targets; ++target) {
    size_t count = 0;
    for (size_t row = 0; row < info.rows; ++row) {
      if (info.weight(row) > 0) labels[count++] = {info.labels_of(target)[row], info.weight(row)};
    }
    const std::vector<size_t> one_run{0, count};
    for (const double alpha : alphas) scores.push_back(run_quantiles(context, labels, one_run, alpha, is_weighted)[0]);
  }
  return scores;
}

}  // namespace histboost
