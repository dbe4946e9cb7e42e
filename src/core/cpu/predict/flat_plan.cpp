#include "core/cpu/predict/flat_plan.h"

namespace histboost::cpu {
namespace {

// The distinct splits of some trees, as the nodes of a Tree that is never walked. Its first node is a leaf.
class alignas(64) SplitList {
 public:
  const Tree& as_tree() const { return list_; }

  // The place of a node's split in the list.
  int32_t place_of(const FlatTree& tree, size_t node) {
    if (tree.is_categorical(node)) return add(tree, node);
    const uint64_t side = 2 * static_cast<uint64_t>(tree.feature[node]) + (tree.missing_left[node] != 0);
    const uint32_t number = numeric_.number({side, bit_cast<uint64_t>(tree.threshold[node])});
    if (number == places_.size()) places_.push_back(add(tree, node));
    return places_[number];
  }

 private:
  int32_t add(const FlatTree& tree, size_t node) {
    const Span<const int32_t> codes = tree.categories(node);
    list_.nodes.push_back({0, 0, tree.feature[node], tree.missing_left[node] != 0, tree.threshold[node],
                           tree.is_categorical(node), std::vector(codes.begin(), codes.end())});
    return static_cast<int32_t>(list_.nodes.size() - 1);
  }

  Tree list_{0, 1, 1, {Node()}, {}};
  KeyNumbers numeric_;
  std::vector<int32_t> places_;  // by those numbers
};

}  // namespace

bool FlatPlan::suits(const Forest& forest, size_t first, size_t end) {
  const Span<const int32_t> sizes = forest.arrays().size.view().subspan(first, end - first);
  return std::all_of(sizes.begin(), sizes.end(), [](size_t size) { return size <= Twigs::kMostWholeNodes; });
}

FlatPlan::FlatPlan(Context& context, const FlatTrees& trees, size_t features, std::optional<double> absent_value) {
  std::vector<ForestPlan::Draft> drafts(trees.size());
  std::vector<SplitList> lists(trees.runs());
  context.parallel_for(trees.runs(), [&](size_t run, int) {
    size_t index = trees.first_tree(run);
    trees.for_each(run, [&](const FlatTree& tree) {
      const auto children = [&](int32_t node) { return std::pair(tree.left[node], tree.right[node]); };
      ForestPlan::Draft& draft = drafts[index];
      draft = ForestPlan::draft(index++, tree.output, tree.size, tree.leaf_size, children,
                                [&](int32_t node, size_t k) { return tree.value(node, k); });
      for (int32_t& split : draft.splits) split = lists[run].place_of(tree, split);
    });
  });
  TreeRuns runs{{}, {0}, 1};
  for (size_t run = 0; run < trees.runs(); ++run) {
    for (size_t t = trees.first_tree(run); t < trees.first_tree(run + 1); ++t) drafts[t].first = runs.first_nodes[run];
    runs.trees.push_back(each_of({&lists[run].as_tree(), 1}));
    runs.first_nodes.push_back(runs.first_nodes[run] + lists[run].as_tree().nodes.size());
  }
  splits_.emplace(context, runs, features, absent_value);
  plan_.emplace(context, splits_->forest(), splits_->binning().layout, std::move(drafts), trees.leaf_size());
}

}  // namespace histboost::cpu
