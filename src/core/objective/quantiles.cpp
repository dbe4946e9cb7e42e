#include "core/objective/quantiles.h"

namespace histboost {
namespace {

// Gives each rank a stretch of the runs, with about as many residuals in all as the others'. `starts` has those of
// each rank in turn. Returns each stretch's first run, and one more for the end.
std::vector<size_t> deal_runs(const std::vector<size_t>& starts, size_t ranks) {
  const size_t runs = starts.size() / ranks - 1;
  std::vector<size_t> before(runs + 1);
  for (size_t i = 0; i < starts.size(); ++i) before[i % (runs + 1)] += starts[i];
  std::vector<size_t> firsts(ranks + 1, runs);
  for (size_t rank = 0; rank < ranks; ++rank) {
    firsts[rank] = std::lower_bound(before.begin(), before.end(), before.back() * rank / ranks) - before.begin();
  }
  return firsts;
}

}  // namespace

std::vector<double> run_quantiles(Context& context, Span<Residual> residuals, Span<const size_t> starts, double alpha,
                                  bool weighted) {
  const Communicator ranks = context.across_rows();
  const size_t runs = starts.size() - 1;
  std::vector<double> quantiles(runs, kNaN);
  const auto settle = [&](size_t run, Span<Residual> all) {
    if (!all.empty()) quantiles[run] = residual_quantile(all, alpha, weighted);
  };
  const auto stretch = [&](size_t first, size_t end) {
    return residuals.subspan(starts[first], starts[end] - starts[first]);
  };
  if (ranks.is_alone()) {
    context.parallel_for(runs, [&](size_t run, int) { settle(run, stretch(run, run + 1)); });
    return quantiles;
  }

  const std::vector<size_t> all_starts = ranks.concatenate("counting residuals", starts);
  const std::vector<size_t> firsts = deal_runs(all_starts, ranks.size());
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
    settle(first + i, all);
  });
  return ranks.concatenate<double>("sharing quantiles", {quantiles.data() + first, count});
}

std::vector<double> label_quantiles(Context& context, const RowInfo& info, const std::vector<double>& alphas) {
  const bool is_weighted = has_graded_weights(context, info);
  std::vector<double> scores;
  std::vector<Residual> labels;
  for (size_t target = 0; target < info.targets; ++target) {
    labels.clear();
    for (size_t row = 0; row < info.rows; ++row) {
      if (info.weight(row) > 0) labels.push_back({info.labels_of(target)[row], info.weight(row)});
    }
    const std::vector<size_t> one_run{0, labels.size()};
    for (const double alpha : alphas) scores.push_back(run_quantiles(context, labels, one_run, alpha, is_weighted)[0]);
  }
  return scores;
}

}  // namespace histboost
