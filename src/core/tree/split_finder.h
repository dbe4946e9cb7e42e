#pragma once

// What the grower asks of a back end. The grower decides everything; a back end moves rows and adds up numbers.

#include <array>
#include <vector>

#include "core/tree/binned_tree.h"
#include "core/tree/sampling.h"

namespace histboost {

// Divides a node's rows between its two children, which are numbered `left` and `left + 1`.
struct RowPartition {
  int32_t node;
  int32_t left;
  Rule rule;
};

struct SplitSearch {
  int32_t node = 0;
  Span<const GradientSum> totals;  // one for each of the tree's outputs
  Bounds bounds;
  Features features;  // null if the node is here only for its sibling's sake
  Split best;         // the answer
};

// A node whose histogram is built from its rows, or two siblings of which one is built and the other is what that
// leaves of their parent's. Histograms are named by numbers that the grower hands out.
struct SiblingPair {
  std::array<SplitSearch, 2> searches;
  int32_t histogram = 0;          // is given the built member's sums
  int32_t parent_histogram = -1;  // is left with the other's; negative if there is one member
  bool keep = true;               // false if neither will be read again
  int32_t built = 0;              // the back end's choice: the member with fewer rows

  int size() const { return parent_histogram < 0 ? 1 : 2; }
};

// One exchange with the back end: as a rule, a whole level of the tree.
struct Expansion {
  std::vector<RowPartition> partitions;
  std::vector<SiblingPair> pairs;

  // Where other ranks hold the columns: for each row of the divided nodes, 0 for left or 1 for right. If there are
  // any, they take the place of the rules.
  Span<const uint8_t> sides;

  void clear() {
    partitions.clear();
    pairs.clear();
    sides = {};
  }
};

class SplitFinder {
 public:
  virtual ~SplitFinder() = default;

  // Makes the rows in the sample node 0, and measures their gradients for a tree's outputs, from `output` on.
  virtual MaxGradient sample_root(size_t output, const RowSample& sample) = 0;

  // Rounds those gradients, and tallies each output's.
  virtual std::vector<RoundingStats> round(size_t output, const FixedPoint& format) = 0;

  // Only these features need histograms from now on.
  virtual void start_tree(const SplitParams& params, const FeatureSet& features) = 0;

  // How many histograms there is room for: at least four.
  virtual size_t histogram_capacity() const = 0;

  // Makes the divisions, whose categorical rules point into `sets`, and then answers the families' searches.
  virtual void expand(Expansion& expansion, Span<const uint32_t> sets) = 0;
};

}  // namespace histboost
