#pragma once

#include "core/metric/metric.h"

namespace histboost {

// On rank 0, `columns` columns of all the ranks' rows. On the others, nothing.
inline std::vector<double> pool_columns(Communicator ranks, Span<const double> values, size_t columns) {
  std::vector<Bytes> parts(ranks.size());
  parts[0] = as_bytes(values);
  parts = ranks.exchange("pooling rows for a metric", parts);
  std::vector<double> all;
  for (size_t k = 0; k < columns; ++k) {
    for (const Bytes part : parts) {
      const Span<const double> theirs = from_bytes<double>(part);
      const Span<const double> column = theirs.subspan(theirs.size() / columns * k, theirs.size() / columns);
      all.insert(all.end(), column.begin(), column.end());
    }
  }
  return all;
}

// For a metric that sorts all the rows, and so cannot be added up from the ranks' shares. Rank 0 is sent every row's
// predictions, label and weight, and scores them as one process would.
inline Score pooled(Score score, size_t outputs) {
  struct Pool {
    std::vector<double> labels;
    std::vector<double> weights;
  };
  return [score = std::move(score), outputs, pool = std::optional<Pool>()](
             Context& context, Span<const double> predictions, const RowInfo& info) mutable {
    const Communicator ranks = context.across_rows();
    if (ranks.is_alone()) return score(context, predictions, info);
    if (!pool) pool = {pool_columns(ranks, info.labels, info.targets), pool_columns(ranks, info.weights, 1)};
    const std::vector<double> all = pool_columns(ranks, predictions, outputs);
    RowInfo whole{pool->labels.size() / info.targets, pool->labels, pool->weights};
    whole.settle(Communicator());
    // The other ranks only wait, so the score must not add up across them.
    Context alone({context.threads(), context.simd()});
    const double own = ranks.rank() == 0 ? score(alone, all, whole) : 0;
    return ranks.allreduce("waiting for a metric", own, [](double first, double /*other*/) { return first; });
  };
}

}  // namespace histboost
