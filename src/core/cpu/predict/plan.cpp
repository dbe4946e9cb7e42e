#include "core/cpu/predict/plan.h"

namespace histboost::cpu {
namespace {

// A stage ends once it has this many distinct splits. One more bundle's must still leave each with a MaskNumber.
constexpr size_t kStageSplits = 16384;
static_assert(kFirstThresholdMask + kStageSplits + ForestPlan::kBundleTrees * (Twigs::kMostWholeNodes / 2) <=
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

// Numbers the distinct splits of one stage after another.
class StageSplits {
 public:
  StageSplits(const BinnedForest& forest, const Layout& layout)
      : forest_(forest), layout_(layout), by_node_(forest.nodes.size(), kNoRows) {}

  Span<const KeyNumbers::Key> thresholds() const { return thresholds_.keys(); }
  Span<const Rule> sets() const { return set_rules_; }

  // Replaces each of a draft's splits by its number. Thresholds count up from kFirstThresholdMask, but one that sends
  // no bin left is kAllRows. Sets count down from -1.
  void number(ForestPlan::Draft& draft) {
    for (int32_t& split : draft.splits) {
      const size_t node = draft.first + split;
      if (by_node_[node] == kNoRows) by_node_[node] = number(forest_.nodes[node].rule), numbered_.push_back(node);
      split = by_node_[node];
    }
  }

  void end_stage() {
    for (const size_t node : std::exchange(numbered_, {})) by_node_[node] = kNoRows;
    thresholds_ = {};
    sets_ = {};
    set_rules_.clear();
  }

 private:
  MaskNumber number(const Rule& rule) {
    if (rule.is_categorical()) {
      const uint32_t place = sets_.number(SetMasks::key_of(layout_, rule, forest_.sets.data()));
      if (place == set_rules_.size()) set_rules_.push_back(rule);
      return static_cast<MaskNumber>(-1 - static_cast<int32_t>(place));
    }
    if (rule.left_count == 0) return kAllRows;
    return static_cast<MaskNumber>(kFirstThresholdMask + thresholds_.number(ThresholdMasks::key_of(rule)));
  }

  const BinnedForest& forest_;
  const Layout& layout_;
  KeyNumbers thresholds_;
  KeyNumbers sets_;
  std::vector<Rule> set_rules_;
  std::vector<MaskNumber> by_node_;  // which spares most lookups if the forest is only a list of splits
  std::vector<size_t> numbered_;
};

// The drafts have been through StageSplits, and `masks` has the mask for each of its thresholds' numbers.
ForestPlan::Bundle make_bundle(Drafts drafts, const std::vector<MaskNumber>& masks) {
  ForestPlan::Bundle bundle;
  bundle.trees.reserve(drafts.size());
  std::array<MaskNumber, kFirstThresholdMask + Twigs::kMostWholeNodes / 2> by_test;
  by_test[kNoRows] = kNoRows;
  for (ForestPlan::Draft* draft : drafts) {
    MaskNumber* next = &by_test[kFirstThresholdMask];
    for (const int32_t split : draft->splits) *next++ = split < 0 ? static_cast<MaskNumber>(split) : masks[split];
    draft->tree.twigs.renumber(by_test.data());
    bundle.trees.push_back(std::move(draft->tree));
  }
  return bundle;
}

// Takes drafts from the front, until the stage is full.
ForestPlan::Stage take_stage(Context& context, const ForestPlan& plan, StageSplits& splits, Drafts& drafts) {
  const auto bundle_of = [all = drafts](size_t bundle) {
    const size_t first = bundle * ForestPlan::kBundleTrees;
    return all.subspan(first, std::min(ForestPlan::kBundleTrees, all.size() - first));
  };
  size_t count = 0, nodes = 0;
  bool walks = false;
  for (; !drafts.empty() && splits.thresholds().size() + splits.sets().size() < kStageSplits; ++count) {
    const Drafts next = bundle_of(count);
    const bool will_walk =
        walks || std::any_of(next.begin(), next.end(), [](const auto* draft) { return !draft->tree.twigs.is_whole(); });
    if (will_walk && count >= kWalkingBundles) break;
    walks = will_walk;
    for (ForestPlan::Draft* draft : next) splits.number(*draft), nodes += draft->splits.size();
    drafts = drafts.subspan(next.size(), drafts.size() - next.size());
  }
  std::vector<MaskNumber> masks;
  ForestPlan::Stage stage{std::vector<ForestPlan::Bundle>(count),
                          {plan.layout, splits.thresholds(), masks},
                          {context, plan.layout, splits.sets(), plan.forest.sets.data()},
                          walks};
  splits.end_stage();
  context.parallel_blocks(count, items_a_task(count, nodes), [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) stage.bundles[i] = make_bundle(bundle_of(i), masks);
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
  StageSplits distinct(forest, layout);
  for (Drafts left(order.data(), order.size()); !left.empty();) {
    const Stage& stage = stages.emplace_back(take_stage(context, *this, distinct, left));
    threshold_masks = std::max(threshold_masks, stage.thresholds.size());
    set_masks = std::max(set_masks, stage.sets.size());
    if (stage.walks)
      walking_trees = std::max(walking_trees, std::min(order.size(), stage.bundles.size() * kBundleTrees));
    for (const Bundle& bundle : stage.bundles) {
      for (const PlannedTree& tree : bundle.trees) reaches = std::max(reaches, tree.twigs.reaches());
    }
  }
}

}  // namespace histboost::cpu
