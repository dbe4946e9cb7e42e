#pragma once

// Trees compiled for SHAP: each is a list of steps that is the same for every row. shap_walk.h runs them.

#include "core/predict/compiled_forest.h"

namespace histboost {

struct QuadraturePoint {
  double at;
  double weight;
};

// Rows are worked on in blocks, and a *buffer* has a number for each row of a block.
constexpr size_t kShapRows = 64;

// The most points of the quadrature that one walk of a tree takes.
constexpr int32_t kShapPoints = 4;

// Heights fall along every path, so the splits of one height can share their buffers: one for the rows' deltas, and
// just before it kShapPoints for each child. The lowest splits, which are the most, have the first buffers.
HB_HD constexpr int32_t shap_buffers(int32_t height) { return 1 + (height - 1) * (2 * kShapPoints + 1); }

// Nodes count from the root of their tree.
struct alignas(16) ShapNode {
  Rule rule;            // on one of ShapForest::columns
  int32_t feature = 0;  // one of ShapForest::features
  int32_t parent = -1;
  int32_t left = -1;  // negative at a leaf
  int32_t right = -1;
  int32_t first_buffer = 0;  // the first of the buffers that its parent keeps for it
  int32_t delta_buffer = 0;  // the buffer for the rows' deltas

  // Of the nearest split above on the same feature: its `delta_buffer`, and -1 or 1 as this node is left or right.
  int32_t earlier_buffer = 0;
  int32_t earlier_side = 0;  // 0 if there is none

  double share = 0;       // the right child's share of the cover, strictly between 0 and 1
  double path_share = 1;  // the product of the shares of the branches above that have the same feature

  HB_HD bool is_leaf() const { return left < 0; }
};

struct alignas(8) ShapStep {
  enum Kind : int32_t { down, up, stump, leaf };  // a stump is a split with two leaves

  Kind kind;
  int32_t node;
};

// One output of one tree, as offsets in the forest's arrays.
struct ShapTree {
  size_t first_node;
  size_t first_mean;
  size_t first_step;
  size_t first_point;
  int32_t steps;
  int32_t points;
  int32_t height;
};

// The forest's arrays, on the host or on a device.
struct ShapArrays {
  const ShapNode* nodes;
  const double* means;
  const ShapStep* steps;
  const QuadraturePoint* points;
  const uint32_t* sets;
};

struct ShapForest {
  // For rows that are binned by `cuts`.
  ShapForest(Context& context, const TreeRuns& runs, size_t outputs, const Cuts& cuts,
             Span<const FeatureMatch> matches);

  ShapArrays arrays() const { return {nodes.data(), means.data(), steps.data(), points.data(), sets.data()}; }

  std::vector<std::vector<ShapTree>> trees;  // by output, without those that have no split
  std::vector<double> expected;              // by output, the sum of the trees' means
  std::vector<int32_t> features;             // the model's features that the trees split...
  std::vector<int32_t> columns;              // ...and the matrix's that they read
  size_t buffers = 0;                        // the number that the tallest tree needs
  bool exact = true;                         // as bin_tree() says

  Buffer<ShapNode> nodes;
  Buffer<double> means;    // of the leaves below each node, by cover
  Buffer<ShapStep> steps;  // with room for two a node
  std::vector<QuadraturePoint> points;
  std::vector<uint32_t> sets;
};

}  // namespace histboost
