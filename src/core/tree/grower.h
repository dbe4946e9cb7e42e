#pragma once

// Grows a tree, for every back end and growth policy.
//
// It expands nodes speculatively. A node's best split depends only on its rows and its path, so many can be expanded at
// once, in any order, which keeps threads and GPUs busy. Splits are then accepted strictly in the policy's order, and
// any beyond `max_leaves` are dropped.

#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "core/tree/node_rules.h"
#include "core/tree/raw_splits.h"
#include "core/tree/split_finder.h"

namespace histboost {

struct GrownTree {
  Tree tree;
  BinnedForest binned;  // the same splits on the training matrix's bins, node for node, as yet without values

  // Pairs of a node whose rows the back end holds and its id in the finished tree. Together they cover the sample.
  std::vector<std::pair<int32_t, int32_t>> rows_at;
};

class Grower {
 public:
  // Its trees have `leaf_size` outputs.
  Grower(const Cuts& cuts, Span<const uint8_t> has_missing, size_t leaf_size, SplitFinder& finder);

  // Grows a tree on the gradients that the finder holds for the outputs from `output` on.
  GrownTree grow(const TreeParams& params, size_t output, const RowSample& sample, Random random);

 private:
  struct GrowingNode {
    int depth = 0;
    uint64_t path = 0;
    Bounds bounds;
    std::vector<int32_t> used;  // the features split on above it, if their interactions are constrained
    Split split;
    Rule rule;
    double gain = 0;           // 0 if the node is not to be split
    int32_t histogram = -1;    // while it waits to be expanded, if there is room
    int32_t left = -1;         // once expanded; the right child follows it
    bool partitioned = false;  // whether the finder holds its children's rows
    int32_t tree_id = -1;      // its id in the finished tree, once accepted
  };

  // A node in a queue. The highest priority goes first, and of equals the lowest `order`.
  struct ExpandEntry {
    double priority;
    int32_t order;
    int32_t id;

    bool operator<(const ExpandEntry& other) const {
      return priority != other.priority ? priority < other.priority : order > other.order;
    }
  };

  void init_root(size_t output, const RowSample& sample, Random random);
  void accept_splits();
  void prune();
  double min_speculative_gain(size_t allowed) const;
  void expand(int32_t needed, size_t most, double min_gain);
  void plan_children(int32_t parent);
  void inherit_constraints(const GrowingNode& parent);
  void run_expansion();
  void record(SplitSearch& search);
  Rule make_rule(Split& split);

  Span<const GradientSum> totals(int32_t id) const { return {&totals_[id * leaf_size_], leaf_size_}; }
  bool can_split(int32_t id) const { return rules_.can_split(nodes_[id].depth, totals(id)); }
  bool is_split(const GrowingNode& node) const { return node.left >= 0 && nodes_[node.left].tree_id >= 0; }
  SplitSearch search_for(int32_t id);
  ExpandEntry entry_for(int32_t id, int32_t order) const;
  int32_t acquire_histogram();
  size_t histograms_in_use() const { return histograms_made_ - free_histograms_.size(); }

  GrownTree finish_tree(size_t output) const;

  const Cuts& cuts_;
  RawSplits raw_splits_;
  size_t leaf_size_;
  SplitFinder& finder_;
  Features all_features_;

  // The current tree.
  TreeParams params_{};
  NodeRules rules_;
  std::optional<ColumnSampler> columns_;
  Random threshold_draws_;
  std::vector<GrowingNode> nodes_;
  std::vector<GradientSum> totals_;  // by node, and within that by output
  std::vector<uint32_t> sets_;
  Expansion expansion_;
  std::priority_queue<ExpandEntry> unexpanded_;
  std::vector<int32_t> free_histograms_;
  size_t histograms_made_ = 0;
  int32_t node_count_ = 0;
};

}  // namespace histboost
