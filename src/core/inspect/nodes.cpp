#include "core/inspect/nodes.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/model/codes.h"

namespace histboost::inspect {

Question question_at(const Node& split, Span<const int32_t> level_counts) {
  const int32_t missing = split.missing_left ? split.left : split.right;
  if (!split.categorical) return {split.left, split.right, missing};
  if (split.missing_left) return {split.right, split.left, missing, split.categories};
  const int32_t levels = static_cast<size_t>(split.feature) < level_counts.size() ? level_counts[split.feature] : 0;
  if (levels <= 0) return {split.left, split.right, missing, split.categories};
  return {split.right, split.left, missing, complement(split.categories, levels)};
}

std::vector<int32_t> node_depths(Span<const int32_t> roots, Span<const int32_t> left, Span<const int32_t> right) {
  std::vector<int32_t> depths(std::min(left.size(), right.size()), -1);
  std::vector<size_t> queue;
  const auto reach = [&](int32_t place, int32_t depth) {
    if (place < 1 || static_cast<size_t>(place) > depths.size() || depths[place - 1] >= 0) return;
    depths[place - 1] = depth;
    queue.push_back(place - 1);
  };
  for (const int32_t root : roots) {
    queue.clear();
    reach(root, 0);
    for (size_t next = 0; next < queue.size();) {
      const size_t node = queue[next++];
      for (const int32_t child : {left[node], right[node]}) reach(child, depths[node] + 1);
    }
  }
  return depths;
}

// It follows no children, so it reads the arrays as they are and checks only the features.
std::vector<SplitTotals> total_splits(const Forest& forest, Span<const int32_t> trees, size_t features) {
  const Forest::Arrays& at = forest.arrays();
  const Span<const int32_t> left = at.left.view(), feature = at.feature.view();
  const Span<const double> gain = at.gain.view(), cover = at.cover.view();
  std::vector<SplitTotals> totals;
  std::vector<uint32_t> places(features), splits;  // the first are among the totals, counted from 1
  for (const int32_t tree : trees) {
    if (static_cast<size_t>(tree) >= forest.size()) fail("The model is damaged: trees are absent.");
    // Leaves come at random, so the splits are listed first, without a branch.
    const size_t first = forest.first_node(tree), size = at.size[tree];
    splits.resize(std::max(splits.size(), size));
    size_t count = 0;
    for (uint32_t i = 0; i < size; ++i) splits[count] = i, count += left[first + i] >= 0 ? 1 : 0;
    for (size_t s = 0; s < count; ++s) {
      const size_t i = first + splits[s];
      if (static_cast<size_t>(feature[i]) >= features) fail("The model is damaged: a split's column is out of range.");
      uint32_t& place = places[feature[i]];
      if (place == 0) totals.push_back({feature[i]}), place = totals.size();
      SplitTotals& own = totals[place - 1];
      own.gain += gain[i], own.cover += cover[i], own.count += 1;
    }
  }
  std::sort(totals.begin(), totals.end(), [](const auto& a, const auto& b) { return a.feature < b.feature; });
  return totals;
}

}  // namespace histboost::inspect
