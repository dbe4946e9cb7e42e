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

// An exponential variate with the feature's weight as its rate: taking the lowest samples in proportion to weight.
double lot_of(int32_t feature, Span<const double> weights, Random random) {
  const double uniform = random.uniform(feature);
  if (weights.empty()) return uniform;
  return weights[feature] > 0 ? -math::log(1 - uniform) / weights[feature] : kInfinity;
}

// The features that draw the lowest lots: the fraction of them rounded down, and at least one.
Features draw(const Features& from, double fraction, Span<const double> weights, Random random) {
  const size_t size = from->members.size();
  const size_t count = std::max<size_t>(1, static_cast<size_t>(fraction * static_cast<double>(size) + 1e-9));
  if (count >= size) return from;
  std::vector<std::pair<double, int32_t>> lots(size);
  for (size_t i = 0; i < size; ++i) lots[i] = {lot_of(from->members[i], weights, random), from->members[i]};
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

Features allowed_below(const Features& features, Span<const int32_t> used, Span<const Span<const int32_t>> sets) {
  if (used.empty()) return features;
  std::vector<int32_t> members(used.begin(), used.end());
  for (const Span<const int32_t> set : sets) {
    const auto is_in_set = [&](int32_t feature) { return std::find(set.begin(), set.end(), feature) != set.end(); };
    if (std::all_of(used.begin(), used.end(), is_in_set)) members.insert(members.end(), set.begin(), set.end());
  }
  const auto is_undrawn = [&](int32_t feature) { return !features->contains(feature); };
  members.erase(std::remove_if(members.begin(), members.end(), is_undrawn), members.end());
  return make_set(std::move(members), features->bits.size());
}

ColumnSampler::ColumnSampler(const Features& all, const TreeParams& params, Random tree)
    : params_(params),
      random_(tree),
      tree_features_(draw(all, params.colsample_bytree, params.feature_weights, stream(tree, Draw::tree_columns))) {}

Features ColumnSampler::for_node(int depth, uint64_t path) {
  while (level_features_.size() <= static_cast<size_t>(depth)) {
    const Random level = stream(random_, Draw::level_columns).fork(level_features_.size());
    level_features_.push_back(draw(tree_features_, params_.colsample_bylevel, params_.feature_weights, level));
  }
  return draw(level_features_[depth], params_.colsample_bynode, params_.feature_weights,
              stream(random_, Draw::node_columns).fork(path));
}

}  // namespace histboost
