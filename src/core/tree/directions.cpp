#include "core/tree/directions.h"

#include <algorithm>

#include "core/tree/penalty.h"

namespace histboost {
namespace {

// Of the values of the leaves below a node.
struct LeafSummary {
  double least;
  double mean;
  double most;
};

std::vector<LeafSummary> summarise_leaves(const Tree& tree) {
  std::vector<LeafSummary> summaries(tree.nodes.size());
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    summaries[i] = {tree.value(i), tree.value(i), tree.value(i)};
    if (node.is_leaf()) continue;
    const LeafSummary& left = summaries[node.left];
    const LeafSummary& right = summaries[node.right];
    const double share = node.cover > 0 ? tree.nodes[node.left].cover / node.cover : 0.5;
    summaries[i] = {std::min(left.least, right.least), share * left.mean + (1 - share) * right.mean,
                    std::max(left.most, right.most)};
  }
  return summaries;
}

}  // namespace

void restore_directions(Tree& tree, Span<const int32_t> directions) {
  if (directions.empty()) return;
  const std::vector<LeafSummary> summaries = summarise_leaves(tree);
  std::vector<Bounds> bounds(tree.nodes.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    const auto bounded = [&](double value) { return std::clamp(value, bounds[i].lower, bounds[i].upper); };
    if (node.is_leaf()) {
      tree.value(i) = bounded(tree.value(i));
      continue;
    }
    bounds[node.left] = bounds[node.right] = bounds[i];
    const bool sets_missing_apart = node.threshold == -kInfinity;
    if (directions[node.feature] == 0 || sets_missing_apart) continue;

    // The sides part midway between their means, but always within the gap or the overlap between them.
    const int32_t low = directions[node.feature] > 0 ? node.left : node.right;
    const int32_t high = directions[node.feature] > 0 ? node.right : node.left;
    const auto [from, to] = std::minmax(summaries[low].most, summaries[high].least);
    const double middle = std::clamp((summaries[low].mean + summaries[high].mean) / 2, from, to);
    bounds[low].upper = bounds[high].lower = bounded(middle);
  }
}

}  // namespace histboost
