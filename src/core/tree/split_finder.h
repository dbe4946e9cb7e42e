#pragma once

// What the grower asks of a back end. The grower decides everything; a back end moves rows and adds up numbers.

#include <algorithm>
#include <array>

#include "core/tree/binned_tree.h"
#include "core/tree/node_rules.h"
#include "core/tree/sampling.h"

namespace histboost {

// Partitions a node's rows between its two children, which are numbered `left` and `left + 1`.
struct RowPartition {
  int32_t node;
  int32_t left;
  Rule rule;
};

// A request for one node's best split.
struct SplitSearch {
  int32_t node = 0;
  Span<const GradientSum> totals;  // one for each of the tree's outputs
  Bounds bounds;
  Features features;  // null if the node is here only for its sibling's sake
  Split best;         // the result
  Random random{};    // for choosing thresholds
};

// Two siblings: one's histogram is built from its rows, and the other's is the parent's minus that (the subtraction
// trick). A node with no parent histogram comes alone. The grower assigns the histograms' ids.
struct SiblingPair {
  std::array<SplitSearch, 2> searches;
  int32_t histogram = 0;          // receives the built sibling's sums
  int32_t parent_histogram = -1;  // is overwritten with the other's; negative for a lone node
  bool keep = true;               // false if neither will be read again
  int32_t built = 0;              // the back end's choice: the sibling with fewer rows

  int size() const { return parent_histogram < 0 ? 1 : 2; }
};

// One request to the back end: a batch of nodes to expand, usually a whole level.
struct Expansion {
  std::vector<RowPartition> partitions;
  std::vector<SiblingPair> pairs;

  // When ranks split the columns, this replaces the rules: for each row, 0 for left or 1 for right.
  Span<const uint8_t> sides;

  template <class Visit>
  void for_each_search(const Visit& visit) {
    for (SiblingPair& pair : pairs) std::for_each_n(pair.searches.begin(), pair.size(), visit);
  }

  void clear() {
    partitions.clear();
    pairs.clear();
    sides = {};
  }
};

// A node's *path* names it by the sides that lead to it from the root, whose own is 0.
HB_HD inline uint64_t child_path(uint64_t parent, int side) { return Random(parent).bits(side); }

class SplitFinder {
 public:
  virtual ~SplitFinder() = default;

  // Comes before sample_root(), if the first format will be that of this process's own rows and this hessian. A back
  // end may then round ahead of the request.
  virtual void expect_format(double /*leaf_hessian*/) {}

  // Puts the sampled rows in node 0, and returns their largest gradients for a tree's outputs, from `output` on.
  virtual MaxGradient sample_root(size_t output, const RowSample& sample) = 0;

  // Rounds those gradients to fixed point. Returns statistics for each output.
  virtual std::vector<RoundingStats> round(size_t output, const FixedPoint& format) = 0;

  // Only these features need histograms from now on.
  virtual void start_tree(const SplitParams& params, const FeatureSet& features) = 0;

  // How many histograms there is room for: at least four.
  virtual size_t histogram_capacity() const = 0;

  // Partitions the rows, builds the histograms and finds the best splits. Categorical rules point into `sets`.
  virtual void expand(Expansion& expansion, Span<const uint32_t> sets) = 0;
};

}  // namespace histboost
