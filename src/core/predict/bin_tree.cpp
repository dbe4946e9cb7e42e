#include "core/predict/bin_tree.h"

#include "core/base/error.h"

namespace histboost {
namespace {

// std::lower_bound without branches, which it would take at random.
size_t count_below(const std::vector<double>& bounds, double value) {
  size_t first = 0;
  for (size_t left = bounds.size(); left > 1; left -= left / 2)
    first += bounds[first + left / 2 - 1] < value ? left / 2 : 0;
  return first + (bounds[first] < value);
}

// These two clear `exact` if the rule may not be.

Rule categorical_rule(const Node& node, const FeatureCuts& cuts, const FeatureMatch& match, std::vector<uint32_t>& sets,
                      bool& exact) {
  const size_t set = sets.size();
  sets.resize(set + bit_words(cuts.bins() + 1), node.missing_left ? 0 : ~0U);
  const std::vector<Bin>& bins = cuts.bins_by_code();
  for (int32_t code : node.categories) {
    if (!match.codes.empty()) code = static_cast<size_t>(code) < match.codes.size() ? match.codes[code] : -1;
    const Bin bin = static_cast<size_t>(code) < bins.size() ? bins[code] : kMissingBin;
    if (bin != kMissingBin) sets[set + bin / 32] ^= 1U << (bin % 32);
    exact &= bin != kMissingBin || code < 0;
  }
  return {match.feature, static_cast<int32_t>(set)};
}

Rule numeric_rule(const Node& node, const Cuts& cuts, const FeatureMatch& match, bool& exact) {
  int32_t feature = match.feature;
  while (feature < match.feature + match.more && cuts[feature].values().back() < node.threshold) ++feature;
  const std::vector<double>& bounds = cuts[feature].values();
  const size_t lefts = count_below(bounds, node.threshold);
  exact &= lefts == 0 ? node.threshold == -kInfinity : lefts < bounds.size() && bounds[lefts] == node.threshold;
  return Rule::numeric(feature, static_cast<uint32_t>(lefts), node.missing_left);
}

}  // namespace

bool bin_tree(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, BinnedForest& forest) {
  const auto root = static_cast<int32_t>(forest.nodes.size());
  forest.trees.push_back({root, tree.output});
  bool exact = true;
  for (const Node& node : tree.nodes) {
    BinnedNode& binned = forest.nodes.emplace_back();
    if (node.is_leaf()) continue;
    binned.left = root + node.left;
    binned.right = root + node.right;
    const FeatureMatch& match = matches[node.feature];
    if (node.categorical != cuts[match.feature].categorical()) {
      fail("The model or matrix is damaged: they differ on whether column ", node.feature + 1, " is categorical.");
    }
    binned.rule = node.categorical ? categorical_rule(node, cuts[match.feature], match, forest.sets, exact)
                                   : numeric_rule(node, cuts, match, exact);
  }
  forest.take_values(tree);
  return exact;
}

}  // namespace histboost
