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
    require_kind(node.categorical);
    if (!categorical) return thresholds.push_back(node.threshold);
    if (!node.categories.empty()) has_code.resize(std::max<size_t>(has_code.size(), node.categories.back() + 1));
    for (const int32_t code : node.categories) has_code[code] = 1;
  }

  void add(const FeatureSplits& other) {
    require_kind(other.categorical);
    thresholds.insert(thresholds.end(), other.thresholds.begin(), other.thresholds.end());
    has_code.resize(std::max(has_code.size(), other.has_code.size()));
    for (size_t code = 0; code < other.has_code.size(); ++code) has_code[code] |= other.has_code[code];
  }

  void require_kind(bool is_categorical) const {
    if (categorical != is_categorical) fail("The model is damaged: it splits one column in two ways.");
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

// What a first reading finds in a run of trees.
struct RunSurvey {
  std::vector<std::unique_ptr<FeatureSplits>> splits;  // by feature
  size_t trees = 0;
  size_t nodes = 0;
  size_t leaf_size = 1;
};

RunSurvey survey(const ForEachTree& run, size_t features) {
  RunSurvey found{std::vector<std::unique_ptr<FeatureSplits>>(features)};
  run([&](const Tree& tree) {
    ++found.trees;
    found.nodes += tree.nodes.size();
    found.leaf_size = tree.leaf_size;
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      std::unique_ptr<FeatureSplits>& splits = found.splits[node.feature];
      if (!splits) splits = std::make_unique<FeatureSplits>(FeatureSplits{node.categorical, {}, {}});
      splits->add(node);
    }
  });
  return found;
}

// Takes a feature's splits from all the runs, and returns its cuts. One with more thresholds than there can be bins is
// binned several times. Each part starts from the last bound of the one before, since a first bound is no threshold.
Cuts take_cuts(Span<RunSurvey> surveys, size_t feature, std::optional<double> absent_value) {
  std::unique_ptr<FeatureSplits> all;
  for (RunSurvey& run : surveys) {
    std::unique_ptr<FeatureSplits> own = std::move(run.splits[feature]);
    if (all && own) all->add(*own);
    if (!all) all = std::move(own);
  }
  Cuts parts;
  if (!all) return parts;
  const std::vector<double> values = all->take_bins();
  for (size_t first = 0;; first += kMostBins - 1) {
    const size_t end = std::min(values.size(), first + kMostBins);
    parts.emplace_back(all->categorical, std::vector<double>(values.data() + first, values.data() + end), absent_value);
    if (end == values.size()) return parts;
  }
}

// As bin_tree(), into the forest's nodes from `root` on, with any sets going to `sets`.
bool bin_nodes(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, int32_t root, BinnedForest& forest,
               std::vector<uint32_t>& sets) {
  bool exact = true;
  BinnedNode* next = &forest.nodes[root];
  for (const Node& node : tree.nodes) {
    BinnedNode& binned = *next++;
    if (node.is_leaf()) continue;
    binned.left = root + node.left;
    binned.right = root + node.right;
    const FeatureMatch& match = matches[node.feature];
    if (node.categorical != cuts[match.feature].categorical()) {
      fail("The model or matrix is damaged: they differ on whether column ", node.feature + 1, " is categorical.");
    }
    binned.rule = node.categorical ? categorical_rule(node, cuts[match.feature], match, sets, exact)
                                   : numeric_rule(node, cuts, match, exact);
  }
  forest.copy_values(tree, root);
  return exact;
}

// Each run fills its own stretch of the forest. Only their sets have to be joined afterwards.
BinnedForest bin_runs(Context& context, Span<const ForEachTree> runs, Span<const RunSurvey> surveys, const Cuts& cuts,
                      Span<const FeatureMatch> matches) {
  BinnedForest forest;
  std::vector<size_t> first_trees{0};
  std::vector<size_t> first_nodes{0};
  size_t leaf_size = 1;
  for (const RunSurvey& run : surveys) {
    first_trees.push_back(first_trees.back() + run.trees);
    first_nodes.push_back(first_nodes.back() + run.nodes);
    leaf_size = std::max(leaf_size, run.leaf_size);
  }
  forest.trees.resize(first_trees.back());
  forest.resize(first_nodes.back(), leaf_size);
  std::vector<std::vector<uint32_t>> sets(runs.size());
  context.parallel_for(runs.size(), [&](size_t r, int) {
    TreeRoot* next = forest.trees.data() + first_trees[r];
    auto root = static_cast<int32_t>(first_nodes[r]);
    runs[r]([&](const Tree& tree) {
      *next++ = {root, tree.output};
      bin_nodes(tree, cuts, matches, root, forest, sets[r]);
      root += static_cast<int32_t>(tree.nodes.size());
    });
  });
  for (size_t r = 0; r < runs.size(); ++r) {
    const auto offset = static_cast<int32_t>(forest.sets.size());
    for (size_t i = first_nodes[r]; offset > 0 && i < first_nodes[r + 1]; ++i) {
      if (forest.nodes[i].rule.is_categorical()) forest.nodes[i].rule.set += offset;
    }
    forest.sets.insert(forest.sets.end(), sets[r].begin(), sets[r].end());
  }
  return forest;
}

}  // namespace

bool bin_tree(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, BinnedForest& forest) {
  const auto root = static_cast<int32_t>(forest.nodes.size());
  forest.trees.push_back({root, tree.output});
  forest.resize(root + tree.nodes.size(), tree.leaf_size);
  return bin_nodes(tree, cuts, matches, root, forest, forest.sets);
}

CompiledForest::CompiledForest(Context& context, Span<const ForEachTree> runs, size_t features,
                               std::optional<double> absent_value)
    : matches_(features) {
  std::vector<RunSurvey> surveys(runs.size());
  context.parallel_for(runs.size(), [&](size_t r, int) { surveys[r] = survey(runs[r], features); });
  std::vector<Cuts> parts(features);
  const size_t block = runs.size() == 1 ? features + 1 : features / (4 * runs.size()) + 1;
  context.parallel_blocks(features, block, [&](size_t begin, size_t end, int) {
    for (size_t f = begin; f < end; ++f) parts[f] = take_cuts(surveys, f, absent_value);
  });
  Cuts cuts;
  for (size_t f = 0; f < features; ++f) {
    if (parts[f].empty()) continue;
    matches_[f].feature = static_cast<int32_t>(cuts.size());
    matches_[f].more = static_cast<int32_t>(parts[f].size() - 1);
    used_features_.insert(used_features_.end(), parts[f].size(), static_cast<int32_t>(f));
    std::move(parts[f].begin(), parts[f].end(), std::back_inserter(cuts));
  }
  forest_ = bin_runs(context, runs, surveys, cuts, matches_);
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
