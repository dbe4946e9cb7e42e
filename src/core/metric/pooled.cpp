#include "core/metric/pooled.h"

#include <optional>
#include <vector>

namespace histboost {
namespace {

// On rank 0, `columns` columns of all the ranks' rows. On the others, nothing.
std::vector<double> pool_columns(const RowInfo& info, Span<const double> values, size_t columns) {
  const Group group = info.share.group;
  std::vector<Bytes> parts(group.size());
  if (!info.share.is_stand_in) parts[0] = as_bytes(values);
  parts = group.exchange("pooling rows for a metric", parts);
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

struct Pool {
  std::vector<double> labels;
  std::vector<double> weights;
};

}  // namespace

Score pooled(Score score) {
  return [score = std::move(score), pool = std::optional<Pool>()](Context& context, Span<const double> predictions,
                                                                  const RowInfo& info) mutable {
    const Group group = info.share.group;
    if (group.is_alone()) return score(context, predictions, info);
    if (!pool) pool = {pool_columns(info, info.labels, info.targets()), pool_columns(info, info.weights, 1)};
    const std::vector<double> all = pool_columns(info, predictions, predictions.size() / info.rows);
    const RowInfo whole{pool->labels.size() / info.targets(), pool->labels, pool->weights, {}, {}, {}};
    const double own = group.rank() == 0 ? score(context, all, whole) : 0;
    return group.fold("waiting for a metric", own, [](double first, double /*other*/) { return first; });
  };
}

}  // namespace histboost
