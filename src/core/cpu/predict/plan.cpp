#include "core/cpu/predict/plan.h"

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

// How many of some items to give a thread at a time, if they have so many nodes in all.
size_t items_a_task(size_t items, size_t nodes) { return 8192 * items / (nodes + 1) + 1; }

std::vector<ForestPlan::Draft> draft_trees(Context& context, const BinnedForest& forest) {
  std::vector<ForestPlan::Draft> drafts(forest.trees.size());
  const auto draft = [&](size_t index) {
    const int32_t root = forest.trees[index].node;
    const auto children = [root, nodes = &forest.nodes[root]](int32_t node) {
      return std::pair(nodes[node].left - root, nodes[node].right - root);
    };
    drafts[index] = ForestPlan::draft(index, forest.trees[index].output, size_of(forest, index), forest.leaf_size,
                                      children, [&](int32_t node, size_t k) { return forest.value(root + node, k); });
    drafts[index].first = root;
    for (int32_t& stop : drafts[index].tree.stops) stop += root;
  };
  context.parallel_blocks(drafts.size(), items_a_task(drafts.size(), forest.nodes.size()),
                          [&](size_t begin, size_t end, int) {
                            for (size_t index = begin; index < end; ++index) draft(index);
                          });
  return drafts;
}

using Drafts = Span<ForestPlan::Draft* const>;

// Numbers the distinct thresholds of one stage after another.
class StageThresholds {
 public:
  explicit StageThresholds(const BinnedForest& forest) : forest_(forest), by_node_(forest.nodes.size(), kNoRows) {}

  Span<const KeyNumbers::Key> keys() const { return numbers_.keys(); }

  // Replaces each of a draft's numeric splits by its number, from kFirstThresholdMask, or by kAllRows if it sends no
  // bin left. A categorical split gets its bits inverted.
  void number(ForestPlan::Draft& draft) {
    for (int32_t& split : draft.splits) {
      const size_t node = draft.first + split;
      const MaskNumber known = by_node_[node];
      split = known != kNoRows ? known : forest_.nodes[node].rule.is_categorical() ? ~split : number(node);
    }
  }

  void end_stage() {
    for (const size_t node : std::exchange(numbered_, {})) by_node_[node] = kNoRows;
    numbers_ = {};
  }

 private:
  MaskNumber number(size_t node) {
    const Rule& rule = forest_.nodes[node].rule;
    if (rule.left_count == 0) return kAllRows;
    numbered_.push_back(node);
    return by_node_[node] =
               static_cast<MaskNumber>(kFirstThresholdMask + numbers_.number(ThresholdMasks::key_of(rule)));
  }

  const BinnedForest& forest_;
  KeyNumbers numbers_;
  std::vector<MaskNumber> by_node_;  // which spares most lookups if the forest is only a list of splits
  std::vector<size_t> numbered_;
};

// The drafts have been through StageThresholds, and `masks` has the mask for each of its numbers.
ForestPlan::Bundle make_bundle(const ForestPlan& plan, Drafts drafts, const std::vector<MaskNumber>& masks) {
  ForestPlan::Bundle bundle;
  bundle.trees.reserve(drafts.size());
  std::vector<Rule> set_rules;
  std::array<MaskNumber, kFirstThresholdMask + Twigs::kMostWholeNodes / 2> by_test;
  by_test[kNoRows] = kNoRows;
  for (ForestPlan::Draft* draft : drafts) {
    MaskNumber* next = &by_test[kFirstThresholdMask];
    for (const int32_t split : draft->splits) {
      if (split < 0) set_rules.push_back(plan.forest.nodes[draft->first + ~split].rule);
      *next++ = split < 0 ? static_cast<MaskNumber>(-static_cast<int32_t>(set_rules.size())) : masks[split];
    }
    draft->tree.twigs.renumber(by_test.data());
    bundle.trees.push_back(std::move(draft->tree));
  }
  bundle.sets = SetMasks(plan.layout, set_rules, plan.forest.sets.data());
  return bundle;
}

// Takes drafts from the front, until the stage is full.
ForestPlan::Stage take_stage(Context& context, const ForestPlan& plan, StageThresholds& thresholds, Drafts& drafts) {
  const auto bundle_of = [all = drafts](size_t bundle) {
    const size_t first = bundle * ForestPlan::kBundleTrees;
    return all.subspan(first, std::min(ForestPlan::kBundleTrees, all.size() - first));
  };
  size_t count = 0, nodes = 0;
  bool walks = false;
  for (; !drafts.empty() && thresholds.keys().size() < kStageThresholds; ++count) {
    const Drafts next = bundle_of(count);
    const bool will_walk =
        walks || std::any_of(next.begin(), next.end(), [](const auto* draft) { return !draft->tree.twigs.is_whole(); });
    if (will_walk && count >= kWalkingBundles) break;
    walks = will_walk;
    for (ForestPlan::Draft* draft : next) thresholds.number(*draft), nodes += draft->splits.size();
    drafts = drafts.subspan(next.size(), drafts.size() - next.size());
  }
  std::vector<MaskNumber> masks;
  ForestPlan::Stage stage{std::vector<ForestPlan::Bundle>(count), {plan.layout, thresholds.keys(), masks}, walks};
  thresholds.end_stage();
  context.parallel_blocks(count, items_a_task(count, nodes), [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) stage.bundles[i] = make_bundle(plan, bundle_of(i), masks);
  });
  return stage;
}

}  // namespace

ForestPlan::ForestPlan(Context& context, const BinnedForest& trees, const Layout& columns)
    : ForestPlan(context, trees, columns,
                 is_too_wide_to_walk(trees, columns) ? std::vector<Draft>() : draft_trees(context, trees),
                 trees.leaf_size) {}

ForestPlan::ForestPlan(Context& context, const BinnedForest& splits, const Layout& columns, std::vector<Draft> drafts,
                       size_t values_a_leaf)
    : forest(splits), layout(columns), leaf_size(values_a_leaf) {
  if (drafts.empty()) return;
  std::vector<Draft*> order;
  for (Draft& draft : drafts) order.push_back(&draft), nodes += draft.nodes;
  std::stable_sort(order.begin(), order.end(), [](Draft* a, Draft* b) { return a->tree.output < b->tree.output; });
  StageThresholds thresholds(forest);
  for (Drafts left(order.data(), order.size()); !left.empty();) {
    const Stage& stage = stages.emplace_back(take_stage(context, *this, thresholds, left));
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
