// A tree in the shape and with the sets that XGBoost needs.

#include <cmath>
#include <numeric>

#include "core/data/cuts.h"
#include "core/data/derived.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

// The most codes that one split may add to a file. Without it, the size would go as the splits times the levels.
constexpr int32_t kMostAddedCodes = 1024;

// A split on one factor's statistic or count is only a set of its levels.
void restate_as_sets(Tree& tree, const Schema& schema) {
  for (Node& node : tree.nodes) {
    if (node.is_leaf() || static_cast<size_t>(node.feature) < schema.size()) continue;
    const DerivedFeature& derived = schema.derived[node.feature - schema.size()];
    const auto goes_left = [&](double code) { return look_up(derived, level_key(0, code)) < node.threshold; };
    node.feature = derived.inputs[0];
    node.missing_left = goes_left(kNaN);
    node.categorical = true;
    for (int32_t code = 0; code < count_codes(schema, node.feature); ++code) {
      if (goes_left(code) != node.missing_left) node.categories.push_back(code);
    }
    node.threshold = 0;
  }
}

void restate_in_data_codes(Tree& tree, const Schema& schema) {
  for (Node& node : tree.nodes) {
    if (node.is_leaf() || !schema.has_data_codes(node.feature)) continue;
    const std::vector<int32_t>& data_codes = schema.data_codes[node.feature];
    for (int32_t& code : node.categories) {
      if (static_cast<size_t>(code) >= data_codes.size()) fail("The model is damaged: a split has an unknown level.");
      code = data_codes[code];
    }
  }
}

// Makes each set list the codes that go right. Where missing values go right, that is its complement. If that is
// unknown or long, the split's sides are exchanged instead. Its children then trade numbers, since XGBoost needs the
// left one to come first.
void list_right_codes(Tree& tree, const Schema& schema) {
  std::vector<std::pair<int32_t, int32_t>> traded;
  for (Node& node : tree.nodes) {
    if (node.is_leaf() || !(node.categorical || is_ordered_as_sets(schema, node.feature))) continue;
    const bool lacks_levels = schema.has_data_codes(node.feature);
    const int32_t count = lacks_levels ? 0 : count_codes(schema, node.feature);
    std::vector<int32_t>& codes = node.categories;
    if (!node.categorical) {
      const auto below = static_cast<int32_t>(std::clamp<double>(std::ceil(node.threshold), 0, count));
      codes.resize(count - below);
      std::iota(codes.begin(), codes.end(), below);
      node.categorical = true;
      node.threshold = 0;
    } else if (!node.missing_left) {
      // XGBoost sends left any code beyond those that it knows, so bare codes must keep their last one on the left.
      const bool flips = !lacks_levels && (schema.has_labels(node.feature)
                                               ? count - static_cast<int32_t>(codes.size()) <= kMostAddedCodes
                                               : !codes.empty() && codes.back() == count - 1);
      if (flips) codes = complement(codes, count);
      if (!flips) traded.emplace_back(node.left, node.right);
      node.missing_left = !flips;
    }
    // The levels that were left out have gone left. Missing values can go the other way, if they are a level.
    if (lacks_levels && !codes.empty() && codes.back() < 0) codes.pop_back(), node.missing_left = false;
    // XGBoost cannot read an empty set, so it gets a code that does not occur.
    if (codes.empty()) codes.push_back(count > 0 ? count : kHighestCode);
  }
  for (const auto& [left, right] : traded) {
    std::swap(tree.nodes[left], tree.nodes[right]);
    std::swap_ranges(&tree.value(left), &tree.value(left) + tree.leaf_size, &tree.value(right));
  }
}

}  // namespace

int32_t count_codes(const Schema& schema, size_t feature) {
  if (schema.has_labels(feature)) return static_cast<int32_t>(schema.count_levels(feature));
  return schema.last_codes.empty() ? 0 : std::clamp(schema.last_codes[feature], -1, kHighestCode + 1) + 1;
}

bool is_ordered_as_sets(const Schema& schema, size_t feature) {
  return schema.kinds[feature] == FeatureKind::ordered && count_codes(schema, feature) <= kMostAddedCodes;
}

bool needs_restating(const Forest& forest, const Schema& schema) {
  if (!schema.derived.empty() || std::count(schema.kinds.begin(), schema.kinds.end(), FeatureKind::ordered) > 0)
    return true;
  const Forest::Arrays& at = forest.arrays();
  const Span<const int32_t> left = at.left.view(), right = at.right.view(), codes = at.category_count.view();
  int found = 0;
#pragma omp simd reduction(| : found)
  for (size_t i = 0; i < left.size(); ++i) found |= (left[i] >= 0) & ((codes[i] >= 0) | (right[i] - 1LL != left[i]));
  return found != 0;
}

void restate_tree(Tree& tree, const Schema& schema) {
  // XGBoost takes the node after a left child for the right one, whatever the file says.
  const auto is_paired = [](const Node& node) { return node.is_leaf() || node.right == node.left + 1; };
  if (!std::all_of(tree.nodes.begin(), tree.nodes.end(), is_paired)) renumber(tree, order_by_level(tree.nodes));
  restate_as_sets(tree, schema);
  restate_in_data_codes(tree, schema);
  list_right_codes(tree, schema);
}

}  // namespace histboost::model_file
