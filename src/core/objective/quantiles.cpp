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

std::vector<double> run_quantiles(Context& context, Group group, Span<Residual> residuals, Span<const size_t> starts,
                                  double alpha, bool weighted) {
  const size_t runs = starts.size() - 1;
  std::vector<double> quantiles(runs, kNaN);
  const auto settle = [&](size_t run, Span<Residual> all) {
    if (!all.empty()) quantiles[run] = residual_quantile(all, alpha, weighted);
  };
  const auto stretch = [&](size_t first, size_t end) {
    return residuals.subspan(starts[first], starts[end] - starts[first]);
  };
  if (group.is_alone()) {
    context.parallel_for(runs, [&](size_t run, int) { settle(run, stretch(run, run + 1)); });
    return quantiles;
  }

  const std::vector<size_t> all_starts = group.join("counting residuals", starts);
  const std::vector<size_t> firsts = deal_runs(all_starts, group.size());
  std::vector<Bytes> parts(group.size());
  for (size_t rank = 0; rank < group.size(); ++rank) {
    parts[rank] = as_bytes<Residual>(stretch(firsts[rank], firsts[rank + 1]));
  }
  parts = group.exchange("sending residuals", parts);

  const size_t first = firsts[group.rank()];
  const size_t count = firsts[group.rank() + 1] - first;
  context.parallel_for(count, [&](size_t i, int) {
    std::vector<Residual> all;
    for (size_t rank = 0; rank < group.size(); ++rank) {
      const size_t* theirs = &all_starts[rank * starts.size() + first];
      const Residual* part = from_bytes<Residual>(parts[rank]).data();
      all.insert(all.end(), part + (theirs[i] - theirs[0]), part + (theirs[i + 1] - theirs[0]));
    }
    settle(first + i, all);
  });
  return group.join<double>("sharing quantiles", {quantiles.data() + first, count});
}

}  // namespace histboost
