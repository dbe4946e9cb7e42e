#include "core/predict/compiled_forest.h"

#include "core/base/sort.h"
#include "core/data/bin_rows.h"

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

// How the trees split one feature.
struct FeatureSplits {
  bool categorical;
  std::vector<double> thresholds;
  std::vector<uint8_t> has_code;

  void add(const Node& node) {
    if (categorical != node.categorical) fail("The model is damaged: it splits one column in two ways.");
    if (!categorical) return thresholds.push_back(node.threshold);
    if (!node.categories.empty()) has_code.resize(std::max<size_t>(has_code.size(), node.categories.back() + 1));
    for (const int32_t code : node.categories) has_code[code] = 1;
  }

  // The bounds or the codes of the bins that tell apart all that the splits do.
  std::vector<double> take_bins() {
    std::vector<double> values = std::move(thresholds);
    if (!categorical) values.push_back(-kInfinity);
    radix_sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    for (size_t code = 0; code < has_code.size(); ++code) {
      if (has_code[code] != 0) values.push_back(static_cast<double>(code));
    }
    return values;
  }
};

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

CompiledForest::CompiledForest(const ForEachTree& for_each_tree, size_t features, std::optional<double> absent_value)
    : matches_(features) {
  std::vector<std::unique_ptr<FeatureSplits>> all_splits(features);
  size_t nodes = 0;
  for_each_tree([&](const Tree& tree) {
    nodes += tree.nodes.size();
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      std::unique_ptr<FeatureSplits>& splits = all_splits[node.feature];
      if (!splits) splits = std::make_unique<FeatureSplits>(FeatureSplits{node.categorical, {}, {}});
      splits->add(node);
    }
  });
  Cuts cuts;
  for (size_t f = 0; f < features; ++f) {
    const std::unique_ptr<FeatureSplits> splits = std::move(all_splits[f]);
    if (!splits) continue;
    const std::vector<double> values = splits->take_bins();
    matches_[f].feature = static_cast<int32_t>(cuts.size());
    // A feature with more thresholds than there can be bins is binned several times. Each part starts from the last
    // bound of the one before, since a first bound is no threshold.
    for (size_t first = 0;; first += kMostBins - 1, ++matches_[f].more) {
      const size_t end = std::min(values.size(), first + kMostBins);
      used_features_.push_back(static_cast<int32_t>(f));
      cuts.emplace_back(splits->categorical, std::vector<double>(values.data() + first, values.data() + end),
                        absent_value);
      if (end == values.size()) break;
    }
  }
  forest_.nodes.reserve(nodes);
  for_each_tree([&](const Tree& tree) { bin_tree(tree, cuts, matches_, forest_); });
  binning_ = std::make_shared<const Binning>(std::move(cuts));
}

Batch CompiledForest::narrow(Batch batch) const {
  const std::vector<FeatureSource> all = std::exchange(batch.features, {});
  for (const int32_t feature : used_features_) batch.features.push_back(all[feature]);
  return batch;
}

BinnedMatrix CompiledForest::bin(Context& context, const Batch& batch, HeapStore& store) const {
  PageWriter writer(context, binning_->layout, batch.table.rows, store);
  bin_batch(batch, *binning_, writer);
  return {binning_, store.pages(), nullptr};
}

}  // namespace histboost
