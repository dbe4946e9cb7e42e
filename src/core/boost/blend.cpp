#include "core/boost/blend.h"

#include <map>

#include "core/base/error.h"

namespace histboost {
namespace {

bool is_same_feature(const DerivedFeature& a, const DerivedFeature& b) {
  const bool has_same_table = a.kind == Derivation::statistic || (a.keys == b.keys && a.values == b.values);
  return a.kind == b.kind && a.inputs == b.inputs && a.output == b.output && has_same_table;
}

// The place among `all` of one of a part's derived features, which is added if it is new.
size_t place_among(std::vector<DerivedFeature>& all, const BlendPart& part, size_t own) {
  DerivedFeature feature = part.model.schema.derived[own];
  if (feature.kind == Derivation::statistic) feature.output += static_cast<int32_t>(part.first_output);
  const auto is_same = [&](const DerivedFeature& other) { return is_same_feature(feature, other); };
  const size_t place = std::find_if(all.begin(), all.end(), is_same) - all.begin();
  if (place == all.size()) all.push_back(std::move(feature));
  return place;
}

Tree empty_tree(size_t output) {
  Tree tree{static_cast<int32_t>(output), 1, 1, {Node{}}, {0}};
  tree.nodes[0].cover = 1;
  return tree;
}

// For each of a part's derived features that its trees use, its number in the blend. They join `all` in order of use.
std::vector<int32_t> renumber_derived(std::vector<DerivedFeature>& all, const BlendPart& part, size_t width) {
  const Forest::Arrays& at = part.model.forest.arrays();
  std::vector<int32_t> numbers(part.model.schema.derived.size(), -1);
  for (size_t node = 0, end = part.model.forest.first_node(part.rounds * part.model.trees_per_round()); node < end;
       ++node) {
    const size_t own = at.feature[node] - width;
    if (at.left[node] < 0 || own >= numbers.size() || numbers[own] >= 0) continue;
    numbers[own] = static_cast<int32_t>(width + place_among(all, part, own));
  }
  return numbers;
}

struct PartTree {
  size_t part;
  size_t tree;
};

}  // namespace

Blend blend_forests(Span<const BlendPart> parts, size_t width, size_t outputs) {
  Blend blend;
  std::vector<std::vector<int32_t>> numbers;
  const size_t in_round = parts.empty() ? outputs : outputs / parts[0].model.leaf_size();
  std::vector<std::multimap<double, PartTree>> by_output(in_round);  // by how far through its part each tree is
  size_t nodes = 0;
  for (const BlendPart& part : parts) {
    const Forest& forest = part.model.forest;
    const size_t per_round = part.model.trees_per_round();
    if (part.rounds * per_round > forest.size() || part.first_output + per_round > in_round) {
      fail("A part of a blend lacks trees.");
    }
    for (size_t t = 0; t < part.rounds * per_round; ++t) {
      const size_t round = t / per_round;
      auto& trees = by_output[part.first_output + t % per_round];
      trees.emplace((static_cast<double>(round) + 0.5) / static_cast<double>(part.rounds), PartTree{numbers.size(), t});
      blend.rounds = std::max(blend.rounds, trees.size());
    }
    numbers.push_back(renumber_derived(blend.derived, part, width));
    nodes += forest.first_node(part.rounds * per_round);
  }

  blend.forest = Forest(width + blend.derived.size(), outputs);
  blend.forest.reserve(nodes + blend.rounds * in_round);
  const auto take = [&](PartTree from) {
    const BlendPart& part = parts[from.part];
    Tree tree = part.model.forest[from.tree];
    tree.output += static_cast<int32_t>(part.first_output);
    for (double& value : tree.values) value *= part.weight;
    for (Node& node : tree.nodes) {
      const auto feature = static_cast<size_t>(node.feature);
      if (!node.is_leaf() && feature >= width) node.feature = numbers[from.part].at(feature - width);
    }
    return tree;
  };
  std::vector<size_t> taken(in_round);
  for (size_t round = 0; round < blend.rounds; ++round) {
    for (size_t k = 0; k < in_round; ++k) {
      auto& trees = by_output[k];
      const bool is_due = taken[k] * blend.rounds < (round + 1) * (taken[k] + trees.size());
      blend.forest.append(is_due ? take(trees.extract(trees.begin()).mapped()) : empty_tree(k));
      taken[k] += is_due ? 1 : 0;
    }
  }
  return blend;
}

}  // namespace histboost
