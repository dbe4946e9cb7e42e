#include "core/tree/sampling.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace histboost {
namespace {

Features make_set(std::vector<int32_t> members, size_t words) {
  FeatureSet set{std::move(members), std::vector<uint32_t>(words)};
  for (const int32_t feature : set.members) set_bit(set.bits.data(), feature);
  return std::make_shared<const FeatureSet>(std::move(set));
}

// The features that draw the lowest numbers: the fraction of them rounded down, and at least one.
Features draw(const Features& from, double fraction, Random random) {
  const size_t size = from->members.size();
  const size_t count = std::max<size_t>(1, static_cast<size_t>(fraction * static_cast<double>(size) + 1e-9));
  if (count >= size) return from;
  std::vector<std::pair<uint64_t, int32_t>> lots(size);
  for (size_t i = 0; i < size; ++i) lots[i] = {random.bits(from->members[i]), from->members[i]};
  std::nth_element(lots.data(), lots.data() + count, lots.data() + size);
  std::vector<int32_t> members(count);
  for (size_t i = 0; i < count; ++i) members[i] = lots[i].second;
  return make_set(std::move(members), from->bits.size());
}

}  // namespace

Features all_features(size_t count) {
  std::vector<int32_t> members(count);
  std::iota(members.begin(), members.end(), 0);
  return make_set(std::move(members), bit_words(count));
}

ColumnSampler::ColumnSampler(const Features& all, const TreeParams& params, Random tree)
    : params_(params),
      random_(tree),
      tree_features_(draw(all, params.colsample_bytree, stream(tree, Draw::tree_columns))) {}

Features ColumnSampler::for_node(int depth, uint64_t path) {
  while (level_features_.size() <= static_cast<size_t>(depth)) {
    const Random level = stream(random_, Draw::level_columns).fork(level_features_.size());
    level_features_.push_back(draw(tree_features_, params_.colsample_bylevel, level));
  }
  return draw(level_features_[depth], params_.colsample_bynode, stream(random_, Draw::node_columns).fork(path));
}

}  // namespace histboost
