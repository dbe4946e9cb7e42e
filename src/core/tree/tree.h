#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace histboost {

// A node of a model's tree, which splits on raw feature values.
struct Node {
  int32_t left = -1;  // negative at a leaf; children come after their parent
  int32_t right = -1;
  int32_t feature = 0;
  bool missing_left = false;

  // A numeric split sends a row left when its value is below the threshold.
  double threshold = 0;

  // A categorical split sends these codes, which ascend, the other way from missing values.
  // So a code that training never saw goes the way of missing values.
  bool categorical = false;
  std::vector<int32_t> categories;

  double gain = 0;
  double cover = 0;  // the sum of its rows' hessians

  bool is_leaf() const { return left < 0; }
};

// A tree adds to `leaf_size` of a row's margins, from `output` on: its weight times the values of the row's leaf.
struct Tree {
  int32_t output = 0;
  size_t leaf_size = 1;
  double weight = 1;
  std::vector<Node> nodes;     // the root is first
  std::vector<double> values;  // by node, and within that by output; a split has those that it would have as a leaf

  double& value(size_t node, size_t k = 0) { return values[node * leaf_size + k]; }
  double value(size_t node, size_t k = 0) const { return values[node * leaf_size + k]; }
};

}  // namespace histboost
