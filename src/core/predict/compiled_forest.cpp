#include "core/predict/compiled_forest.h"

#include "core/base/sort.h"
#include "core/data/bin_rows.h"
#include "core/predict/key_numbers.h"
#include "core/predict/walk.h"

namespace histboost {
namespace {

// These three clear `exact` if the rule may not be.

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
  const size_t last = find_last_not_above<double>(bounds, node.threshold);
  const size_t lefts = last + (bounds[last] < node.threshold);
  exact &= lefts == 0 ? node.threshold == -kInfinity : lefts < bounds.size() && bounds[lefts] == node.threshold;
  return Rule::numeric(feature, static_cast<uint32_t>(lefts), node.missing_left);
}

Rule rule_for(const Node& node, const Cuts& cuts, Span<const FeatureMatch> matches, std::vector<uint32_t>& sets,
              bool& exact) {
  const FeatureMatch& match = matches[node.feature];
  if (node.categorical != cuts[match.feature].categorical()) {
    fail("The model or matrix is damaged: they differ on whether column ", node.feature + 1, " is categorical.");
  }
  return node.categorical ? categorical_rule(node, cuts[match.feature], match, sets, exact)
                          : numeric_rule(node, cuts, match, exact);
}

// Fills the forest's nodes from `root` on, and asks rule_of(node) for each split's rule.
template <class RuleOf>
void copy_nodes(const Tree& tree, int32_t root, BinnedForest& forest, const RuleOf& rule_of) {
  BinnedNode* next = &forest.nodes[root];
  for (const Node& node : tree.nodes) {
    *next++ = node.is_leaf() ? BinnedNode() : BinnedNode{rule_of(node), root + node.left, root + node.right};
  }
  forest.copy_values(tree, root);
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
    if (categorical != is_categorical) fail_for_mixed_splits();
  }

  // The bounds or the codes of the bins that tell apart all that the splits do.
  std::vector<double> take_bins(Simd simd) {
    std::vector<double> values = std::move(thresholds);
    if (!categorical) values.push_back(-kInfinity);
    const auto itself = [](double value) { return value; };
    values.size() <= kMostCountedKeys ? small_sort(simd, Span<double>(values), itself) : radix_sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    for (size_t code = 0; code < has_code.size(); ++code) {
      if (has_code[code] != 0) values.push_back(static_cast<double>(code));
    }
    return values;
  }
};

// What reading a run of trees finds. Its nodes are copied to the forest at once, but their rules must wait for the
// cuts. Until then a rule only has the number of its split: as its `set` if that is categorical, and otherwise as its
// `left_count`. Most numeric splits are repeats, and each distinct one is worked on only once.
class alignas(64) RunSurvey {
 public:
  std::vector<TreeRoot> roots;
  std::vector<std::unique_ptr<FeatureSplits>> splits;  // by feature
  std::vector<uint32_t> sets;

  // The run's nodes go from `first_node` on.
  void read(const ForEachTree& run, size_t features, size_t first_node, BinnedForest& forest) {
    auto root = static_cast<int32_t>(first_node);
    run([&](const Tree& tree) {
      roots.push_back({root, tree.output});
      copy_nodes(tree, root, forest, [this](const Node& node) { return number(node); });
      root += static_cast<int32_t>(tree.nodes.size());
    });
    splits.resize(features);
    for_each_split([this](const Node& node) {
      std::unique_ptr<FeatureSplits>& own = splits[node.feature];
      if (!own) own = std::make_unique<FeatureSplits>(FeatureSplits{node.categorical, {}, {}});
      own->add(node);
    });
  }

  void find_rules(const Cuts& cuts, Span<const FeatureMatch> matches) {
    bool exact = true;  // as it must be, on the forest's own cuts
    for_each_split([&](const Node& node) { rules_.push_back(rule_for(node, cuts, matches, sets, exact)); });
  }

  // The run's sets start at `first_set` among the forest's.
  void give_rules(Span<BinnedNode> nodes, size_t first_set) {
    const size_t numeric = numeric_.keys().size();
    for (size_t i = numeric; i < rules_.size(); ++i) rules_[i].set += static_cast<int32_t>(first_set);
    rules_.emplace_back();  // for the leaves
    for (BinnedNode& node : nodes) {
      const size_t split = node.rule.is_categorical() ? numeric + node.rule.set : node.rule.left_count;
      node.rule = rules_[split + node.is_leaf() * (rules_.size() - 1)];
    }
  }

 private:
  Rule number(const Node& node) {
    if (!node.categorical) {
      const uint64_t side = 2 * static_cast<uint64_t>(node.feature) + node.missing_left;
      return {0, -1, 0, numeric_.number({side, bit_cast<uint64_t>(node.threshold)})};
    }
    categorical_.push_back(node);
    return {0, static_cast<int32_t>(categorical_.size() - 1)};
  }

  // The numeric ones come first.
  template <class Visit>
  void for_each_split(const Visit& visit) const {
    Node node;
    for (const auto& [side, threshold] : numeric_.keys()) {
      node.feature = static_cast<int32_t>(side / 2);
      node.missing_left = side % 2 != 0;
      node.threshold = bit_cast<double>(threshold);
      visit(node);
    }
    for (const Node& own : categorical_) visit(own);
  }

  KeyNumbers numeric_;
  std::vector<Node> categorical_;
  std::vector<Rule> rules_;  // in the order of for_each_split()
};

// Takes a feature's splits from all the runs, and returns its cuts. One with more thresholds than there can be bins is
// binned several times. Each part starts from the last bound of the one before, since a first bound is no threshold.
Cuts take_cuts(Simd simd, Span<RunSurvey> surveys, size_t feature, std::optional<double> absent_value) {
  std::unique_ptr<FeatureSplits> all;
  for (RunSurvey& run : surveys) {
    std::unique_ptr<FeatureSplits> own = std::move(run.splits[feature]);
    if (all && own) all->add(*own);
    if (!all) all = std::move(own);
  }
  Cuts parts;
  if (!all) return parts;
  const std::vector<double> values = all->take_bins(simd);
  for (size_t first = 0;; first += kMostBins - 1) {
    const size_t end = std::min(values.size(), first + kMostBins);
    parts.emplace_back(all->categorical, std::vector<double>(values.data() + first, values.data() + end), absent_value);
    if (end == values.size()) return parts;
  }
}

}  // namespace

bool bin_tree(const Tree& tree, const Cuts& cuts, Span<const FeatureMatch> matches, BinnedForest& forest) {
  const auto root = static_cast<int32_t>(forest.nodes.size());
  forest.trees.push_back({root, tree.output});
  forest.resize(root + tree.nodes.size(), tree.leaf_size);
  bool exact = true;
  copy_nodes(tree, root, forest, [&](const Node& node) { return rule_for(node, cuts, matches, forest.sets, exact); });
  return exact;
}

TreeRuns as_one_run(const ForEachTree& trees) {
  TreeRuns runs{{trees}, {0, 0}, 1};
  trees([&](const Tree& tree) {
    runs.first_nodes[1] += tree.nodes.size();
    runs.leaf_size = tree.leaf_size;
  });
  return runs;
}

CompiledForest::CompiledForest(Context& context, const TreeRuns& runs, size_t features,
                               std::optional<double> absent_value)
    : matches_(features) {
  const std::vector<size_t>& first_nodes = runs.first_nodes;
  forest_.resize(first_nodes.back(), runs.leaf_size);
  advise_huge_pages(forest_.nodes.data(), first_nodes.back() * sizeof(BinnedNode));
  std::vector<RunSurvey> surveys(runs.trees.size());
  context.parallel_for(surveys.size(),
                       [&](size_t r, int) { surveys[r].read(runs.trees[r], features, first_nodes[r], forest_); });
  std::vector<Cuts> parts(features);
  const size_t block = surveys.size() == 1 ? features + 1 : features / (4 * surveys.size()) + 1;
  context.parallel_blocks(features, block, [&](size_t begin, size_t end, int) {
    for (size_t f = begin; f < end; ++f) parts[f] = take_cuts(context.simd(), surveys, f, absent_value);
  });
  Cuts cuts;
  for (size_t f = 0; f < features; ++f) {
    if (parts[f].empty()) continue;
    matches_[f].feature = static_cast<int32_t>(cuts.size());
    matches_[f].more = static_cast<int32_t>(parts[f].size() - 1);
    used_features_.insert(used_features_.end(), parts[f].size(), static_cast<int32_t>(f));
    std::move(parts[f].begin(), parts[f].end(), std::back_inserter(cuts));
  }
  context.parallel_for(surveys.size(), [&](size_t r, int) { surveys[r].find_rules(cuts, matches_); });
  std::vector<size_t> first_sets;
  for (const RunSurvey& run : surveys) {
    first_sets.push_back(forest_.sets.size());
    forest_.sets.insert(forest_.sets.end(), run.sets.begin(), run.sets.end());
    forest_.trees.insert(forest_.trees.end(), run.roots.begin(), run.roots.end());
  }
  context.parallel_for(surveys.size(), [&](size_t r, int) {
    surveys[r].give_rules({forest_.nodes.data() + first_nodes[r], first_nodes[r + 1] - first_nodes[r]}, first_sets[r]);
  });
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
