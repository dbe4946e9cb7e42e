#pragma once

// What tables, dumps and plots say of a model's nodes.

#include "core/model/forest.h"

namespace histboost::inspect {

// A split as a question. A numeric one asks whether a value is below the threshold, and a categorical one whether it is
// among `codes`. As in XGBoost those are the codes that go right, unless there are no levels to say what they all are.
struct Question {
  int32_t yes, no, missing;  // the children
  std::vector<int32_t> codes{};
};

// `level_counts` is by feature, and may be empty.
Question question_at(const Node& split, Span<const int32_t> level_counts);

// Each node's distance from a root, or -1 if none leads to it. Children are places in these arrays, counted from 1, and
// any other number stands for none. They need not form trees.
std::vector<int32_t> node_depths(Span<const int32_t> roots, Span<const int32_t> left, Span<const int32_t> right);

struct SplitTotals {
  int32_t feature;
  double gain = 0, cover = 0, count = 0;
};

// For each feature that some trees split on, in order.
std::vector<SplitTotals> total_splits(const Forest& forest, Span<const int32_t> trees, size_t features);

}  // namespace histboost::inspect
