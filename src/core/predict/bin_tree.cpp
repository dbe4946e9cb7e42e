#include "core/predict/bin_tree.h"

#include <algorithm>

namespace histboost {
namespace {

Rule categorical_rule(const Node& node, const FeatureCuts& cuts, const FeatureMatch& match,
                      std::vector<uint32_t>& sets) {
  const size_t set = sets.size();
  sets.resize(set + bit_words(cuts.bins() + 1), node.missing_left ? 0 : ~0U);
  for (int32_t code : node.categories) {
    if (!match.codes.empty()) code = static_cast<size_t>(code) < match.codes.size() ? match.codes[code] : -1;
    const Bin bin = cuts.bin(code);
    if (bin != kMissingBin) sets[set + bin / 32] ^= 1U << (bin % 32);
  }
  return {match.feature, static_cast<int32_t>(set)};
}

}  // namespace

bool bin_tree(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, BinnedForest& forest) {
  const auto root = static_cast<int32_t>(forest.nodes.size());
  forest.trees.push_back({root, tree.output});
  bool exact = true;
  for (const Node& node : tree.nodes) {
    BinnedNode& binned = forest.nodes.emplace_back();
    binned.value = node.value;
    if (node.is_leaf()) continue;
    binned.left = root + node.left;
    binned.right = root + node.right;
    const FeatureMatch& match = matches[node.feature];
    if (node.categorical) {
      binned.rule = categorical_rule(node, cuts[match.feature], match, forest.sets);
      continue;
    }
    const std::vector<double>& bounds = cuts[match.feature].values();
    const auto first_right = std::lower_bound(bounds.begin(), bounds.end(), node.threshold);
    binned.rule = Rule::numeric(match.feature, static_cast<uint32_t>(first_right - bounds.begin()), node.missing_left);
    exact &= first_right == bounds.begin() ? node.threshold == -kInfinity
                                           : first_right != bounds.end() && *first_right == node.threshold;
  }
  return exact;
}

}  // namespace histboost
