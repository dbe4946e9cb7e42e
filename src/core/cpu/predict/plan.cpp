#include "core/cpu/predict/plan.h"

#include <numeric>

namespace histboost::cpu {
namespace {

// A stage ends once it has this many thresholds. One more bundle's must still leave each with a MaskNumber.
constexpr size_t kStageThresholds = 16384;
static_assert(kFirstThresholdMask + kStageThresholds + ForestPlan::kBundleTrees * (Twigs::kMostWholeNodes / 2) <=
              INT16_MAX);

// A stage that walks keeps the positions of thousands of rows in each of its trees.
constexpr size_t kWalkingBundles = 8;

size_t size_of(const BinnedForest& forest, size_t tree) {
  const size_t end = tree + 1 < forest.trees.size() ? forest.trees[tree + 1].node : forest.nodes.size();
  return end - forest.trees[tree].node;
}

// Walks read a dense copy of every column, which a few trees do not repay, and which must not take much memory.
bool is_too_wide_to_walk(const BinnedForest& forest, const Layout& layout) {
  size_t large_trees = 0;
  for (size_t tree = 0; tree < forest.trees.size(); ++tree)
    large_trees += size_of(forest, tree) > Twigs::kMostWholeNodes;
  return large_trees > 0 && layout.columns().size() > std::min<size_t>(64 * large_trees, 4096);
}

// A bundle whose tests are still the numbers of its own splits.
struct Draft {
  ForestPlan::Bundle bundle;
  std::vector<MaskNumber> masks{kNoRows, kAllRows};            // by that number; the thresholds' are found later
  std::vector<std::pair<size_t, KeyNumbers::Key>> thresholds;  // each one's number and key
  bool walks = false;
};

Draft draft_bundle(const BinnedForest& forest, const Layout& layout, Span<const size_t> trees) {
  Draft draft;
  std::vector<Rule> rules;
  std::vector<int32_t> stops;
  draft.bundle.trees.reserve(trees.size());
  for (const size_t index : trees) {
    const auto [root, output] = forest.trees[index];
    ForestPlan::PlannedTree tree{index, output, Twigs(forest, root, size_of(forest, index), rules, stops), {}, {}};
    if (tree.twigs.is_whole()) {
      tree.values.resize(forest.leaf_size * stops.size());
      for (size_t k = 0; k < forest.leaf_size; ++k) {
        std::transform(stops.begin(), stops.end(), &tree.values[k * stops.size()],
                       [&](int32_t node) { return forest.value(node, k); });
      }
    } else {
      tree.stops = stops;
      draft.walks = true;
    }
    draft.bundle.trees.push_back(std::move(tree));
  }
  std::vector<Rule> set_rules;
  draft.masks.resize(kFirstThresholdMask + rules.size(), kAllRows);  // which is right for a rule that sends no bin left
  draft.thresholds.reserve(rules.size());
  for (size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].is_categorical()) {
      set_rules.push_back(rules[i]);
      draft.masks[kFirstThresholdMask + i] = static_cast<MaskNumber>(-static_cast<int32_t>(set_rules.size()));
    } else if (rules[i].left_count > 0) {
      draft.thresholds.emplace_back(kFirstThresholdMask + i, ThresholdMasks::key_of(rules[i]));
    }
  }
  draft.bundle.sets = SetMasks(layout, set_rules, forest.sets.data());
  return draft;
}

// Takes drafts from `next` on, until the stage is full.
ForestPlan::Stage take_stage(const Layout& layout, Span<Draft> drafts, size_t& next) {
  std::vector<ForestPlan::Bundle> bundles;
  KeyNumbers thresholds;
  bool walks = false;
  for (; next < drafts.size() && thresholds.keys().size() < kStageThresholds; ++next) {
    if ((walks || drafts[next].walks) && bundles.size() >= kWalkingBundles) break;
    Draft draft = std::move(drafts[next]);
    walks |= draft.walks;
    for (const auto& [test, key] : draft.thresholds)
      draft.masks[test] = static_cast<MaskNumber>(kFirstThresholdMask + thresholds.number(key));
    for (ForestPlan::PlannedTree& tree : draft.bundle.trees) tree.twigs.renumber(draft.masks.data());
    bundles.push_back(std::move(draft.bundle));
  }
  return {std::move(bundles), ThresholdMasks(layout, thresholds.keys()), walks};
}

}  // namespace

ForestPlan::ForestPlan(Context& context, const BinnedForest& trees, const Layout& columns)
    : forest(trees), layout(columns) {
  if (is_too_wide_to_walk(forest, layout)) return;
  std::vector<size_t> order(forest.trees.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return forest.trees[a].output < forest.trees[b].output; });
  std::vector<Draft> drafts(divide_up(order.size(), kBundleTrees));
  const size_t bundles_a_task = 8192 * drafts.size() / (forest.nodes.size() + 1) + 1;
  context.parallel_blocks(drafts.size(), bundles_a_task, [&](size_t begin, size_t end, int) {
    for (size_t i = begin, first = begin * kBundleTrees; i < end; ++i, first += kBundleTrees)
      drafts[i] = draft_bundle(forest, layout, {&order[first], std::min(kBundleTrees, order.size() - first)});
  });
  for (size_t next = 0; next < drafts.size();) {
    const Stage& stage = stages.emplace_back(take_stage(layout, drafts, next));
    threshold_masks = std::max(threshold_masks, stage.thresholds.size());
    if (stage.walks)
      walking_trees = std::max(walking_trees, std::min(order.size(), stage.bundles.size() * kBundleTrees));
    for (const Bundle& bundle : stage.bundles) {
      set_masks = std::max(set_masks, bundle.sets.size());
      for (const PlannedTree& tree : bundle.trees) reaches = std::max(reaches, tree.twigs.reaches());
    }
  }
}

}  // namespace histboost::cpu
