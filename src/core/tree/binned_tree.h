#pragma once

// Trees whose splits are in terms of one matrix's bins: the only form that the back ends run.

#include "core/base/buffer.h"
#include "core/tree/split.h"
#include "core/tree/tree.h"

namespace histboost {

// A split's condition.
struct Rule {
  int32_t feature = 0;
  int32_t set = -1;  // categorical: where the bits of the bins that go right start, in words

  // Numeric: the `left_count` bins from `first_left` on go left. Starting from 1 sends missing values right.
  uint32_t first_left = 0;
  uint32_t left_count = 0;

  HB_HD static Rule numeric(int32_t feature, uint32_t last_left, bool missing_left) {
    return {feature, -1, missing_left ? 0U : 1U, missing_left ? last_left + 1 : last_left};
  }

  // For cells that hold 0 for left and 1 for right.
  static Rule by_side() { return numeric(0, 0, true); }

  HB_HD bool is_categorical() const { return set >= 0; }
  HB_HD bool above(uint32_t bin) const { return bin - first_left >= left_count; }
  HB_HD bool goes_right(uint32_t bin, const uint32_t* sets) const {
    return is_categorical() ? has_bit(sets + set, bin) : above(bin);
  }
};

struct alignas(16) BinnedNode {
  Rule rule;
  int32_t left = -1;  // negative at a leaf
  int32_t right = -1;
  double value = 0;

  HB_HD bool is_leaf() const { return left < 0; }
};

struct TreeRoot {
  int32_t node;
  int32_t output;  // which of a row's margins the tree adds to
};

struct BinnedForest {
  std::vector<TreeRoot> trees;
  std::vector<BinnedNode, Unfilled<BinnedNode>> nodes;
  std::vector<uint32_t> sets;
  // Vector leaves keep `leaf_size` values for each node here, in place of the node's own.
  size_t leaf_size = 1;
  std::vector<double> values;

  double value(size_t node, size_t k) const {
    return leaf_size == 1 ? nodes[node].value : values[node * leaf_size + k];
  }

  void resize(size_t node_count, size_t values_a_leaf) {
    nodes.resize(node_count);
    leaf_size = values_a_leaf;
    values.resize(leaf_size > 1 ? node_count * leaf_size : 0);
  }

  // Copies in the weighted values of `tree`, whose nodes are those from `root` on.
  void copy_values(const Tree& tree, size_t root) {
    for (size_t i = 0; i < tree.values.size(); ++i) {
      (leaf_size > 1 ? values[root * leaf_size + i] : nodes[root + i].value) = tree.weight * tree.values[i];
    }
  }
};

}  // namespace histboost
