#pragma once

#include <cstdint>
#include <vector>

namespace histboost {

// A node of the model, in terms of the features' own values.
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

  double value = 0;  // what the node adds to the margin as a leaf
  double gain = 0;
  double cover = 0;  // the sum of its rows' hessians

  bool is_leaf() const { return left < 0; }
};

struct Tree {
  int32_t output = 0;
  std::vector<Node> nodes;  // the root is first
};

}  // namespace histboost
