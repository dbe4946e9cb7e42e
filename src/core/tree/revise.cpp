#include "core/tree/revise.h"

#include "core/tree/directions.h"
#include "core/tree/penalty.h"

namespace histboost {

void refresh(Tree& tree, Span<const int32_t> leaves, Span<const Gradient> gradients, const TreeParams& params,
             bool sets_leaves) {
  // Nothing is rounded here, so the unit need only be too small to count as a least hessian.
  constexpr double kUnit = 0x1p-150;
  const Penalty penalty(params, kUnit, kUnit);
  for (Node& node : tree.nodes) node.cover = node.gain = 0;

  for (size_t k = 0; k < tree.width; ++k) {
    std::vector<Sums> sums(tree.nodes.size());
    const Gradient* own = &gradients[(tree.output + k) * leaves.size()];
    for (size_t row = 0; row < leaves.size(); ++row) {
      sums[leaves[row]] = sums[leaves[row]] + Sums{own[row].g / kUnit, own[row].h / kUnit};
    }
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      Node& node = tree.nodes[i];
      if (!node.is_leaf()) {
        sums[i] = sums[node.left] + sums[node.right];
        node.gain +=
            (penalty.score(sums[node.left]) + penalty.score(sums[node.right]) - penalty.score(sums[i])) * kUnit;
      }
      node.cover += sums[i].h * kUnit;
      if (sets_leaves || !node.is_leaf()) tree.value(i, k) = penalty.weight(sums[i]) * params.eta;
    }
  }
  if (sets_leaves) restore_directions(tree, params.monotone_constraints);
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

  Tree pruned{tree.output, tree.width, tree.weight, {}, {}};
  std::vector<int32_t> kept{0};
  for (size_t next = 0; next < kept.size(); ++next) {
    const int32_t i = kept[next];
    Node& node = pruned.nodes.emplace_back(splits[i] ? tree.nodes[i] : Node());
    node.cover = tree.nodes[i].cover;
    for (size_t k = 0; k < tree.width; ++k) pruned.values.push_back(tree.value(i, k));
    if (!splits[i]) continue;
    for (int32_t* child : {&node.left, &node.right}) {
      kept.push_back(*child);
      *child = static_cast<int32_t>(kept.size() - 1);
    }
  }
  return pruned;
}

}  // namespace histboost
