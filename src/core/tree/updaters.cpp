#include "core/tree/updaters.h"

#include <algorithm>

#include "core/tree/leaf_loss.h"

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

void refresh(Tree& tree, Span<const int32_t> leaves, Span<const Gradient> gradients, const TreeParams& params,
             bool sets_leaves) {
  // Nothing is rounded here, so the unit need only be too small to count as a minimum hessian.
  constexpr double kUnit = 0x1p-150;
  const LeafLoss loss(params, kUnit, kUnit);
  for (Node& node : tree.nodes) node.cover = node.gain = 0;

  for (size_t k = 0; k < tree.leaf_size; ++k) {
    std::vector<GradientSum> sums(tree.nodes.size());
    const Gradient* own = &gradients[(tree.output + k) * leaves.size()];
    for (size_t row = 0; row < leaves.size(); ++row) {
      sums[leaves[row]] = sums[leaves[row]] + GradientSum{own[row].g / kUnit, own[row].h / kUnit};
    }
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      Node& node = tree.nodes[i];
      if (!node.is_leaf()) {
        sums[i] = sums[node.left] + sums[node.right];
        node.gain += (loss.score(sums[node.left]) + loss.score(sums[node.right]) - loss.score(sums[i])) * kUnit;
      }
      node.cover += sums[i].h * kUnit;
      if (sets_leaves || !node.is_leaf()) tree.value(i, k) = loss.weight(sums[i]) * params.eta;
    }
  }
  if (sets_leaves) enforce_monotone(tree, params.monotone_constraints);
}

Tree prune(const Tree& tree, const TreeParams& params) {
  const size_t count = tree.nodes.size();
  std::vector<int> depths(count);
  for (size_t i = 0; i < count; ++i) {
    if (const Node& node = tree.nodes[i]; !node.is_leaf()) depths[node.left] = depths[node.right] = depths[i] + 1;
  }
  std::vector<bool> splits(count);
  for (size_t i = count; i-- > 0;) {
    const Node& node = tree.nodes[i];
    if (node.is_leaf() || (params.max_depth > 0 && depths[i] >= params.max_depth)) continue;
    splits[i] = splits[node.left] || splits[node.right] || node.gain >= params.gamma;
  }

  Tree pruned{tree.output, tree.leaf_size, tree.weight, {}, {}};
  std::vector<int32_t> kept{0};
  for (size_t next = 0; next < kept.size(); ++next) {
    const int32_t i = kept[next];
    Node& node = pruned.nodes.emplace_back(splits[i] ? tree.nodes[i] : Node());
    node.cover = tree.nodes[i].cover;
    for (size_t k = 0; k < tree.leaf_size; ++k) pruned.values.push_back(tree.value(i, k));
    if (!splits[i]) continue;
    for (int32_t* child : {&node.left, &node.right}) {
      kept.push_back(*child);
      *child = static_cast<int32_t>(kept.size() - 1);
    }
  }
  return pruned;
}

void enforce_monotone(Tree& tree, Span<const int32_t> monotone) {
  if (monotone.empty()) return;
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
    if (monotone[node.feature] == 0 || sets_missing_apart) continue;

    // The sides part midway between their means, but always within the gap or the overlap between them.
    const int32_t low = monotone[node.feature] > 0 ? node.left : node.right;
    const int32_t high = monotone[node.feature] > 0 ? node.right : node.left;
    const auto [from, to] = std::minmax(summaries[low].most, summaries[high].least);
    const double middle = std::clamp((summaries[low].mean + summaries[high].mean) / 2, from, to);
    bounds[low].upper = bounds[high].lower = bounded(middle);
  }
}

}  // namespace histboost
