#include "core/model/forest.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/data/cuts.h"

namespace histboost {
namespace {

void require(bool condition, const char* fault) {
  if (!condition) fail("The model is damaged: ", fault, ".");
}

bool are_ascending_codes(const std::vector<int32_t>& codes) {
  return codes.empty() || (is_category_code(codes.front()) && is_category_code(codes.back()) &&
                           std::adjacent_find(codes.begin(), codes.end(), std::greater_equal<>()) == codes.end());
}

// Children must follow their parent and have no other, which rules out cycles and makes every walk end.
void check_tree(const Tree& tree, size_t features, size_t outputs) {
  require(tree.output >= 0 && tree.output + tree.leaf_size <= outputs, "a tree's output is out of range");
  std::vector<uint8_t> parents(tree.nodes.size());
  for (size_t i = 0, size = parents.size(); i < size; ++i) {
    const Node& node = tree.nodes[i];
    if (node.is_leaf()) continue;
    const auto adopt = [&](size_t child) { return child > i && child < size && ++parents[child] == 1; };
    require(adopt(node.left) && adopt(node.right), "a node's children are out of place");
    require(node.feature >= 0 && static_cast<size_t>(node.feature) < features, "a split's column is out of range");
    require(!std::isnan(node.threshold), "a threshold is not a number");
    require(are_ascending_codes(node.categories), "a split's categories are invalid");
  }
}

}  // namespace

Forest::Forest(Arrays arrays, size_t features, size_t outputs)
    : arrays_(std::move(arrays)), features_(features), outputs_(outputs) {
  const Arrays& at = arrays_;
  const size_t nodes = at.left.size();
  const auto have = [](size_t count, const auto&... fields) { return ((fields.size() == count) && ...); };
  require(have(size(), at.output, at.weight) && (have(nodes, at.value) || have(nodes * outputs, at.value)) &&
              have(nodes, at.right, at.feature, at.missing_left, at.threshold, at.gain, at.cover, at.category_count),
          "its fields differ in length");
  for (const int32_t count : at.size.view()) {
    require(count > 0, "a tree has no nodes");
    Start end = starts_.back();
    require(end.node + count <= nodes, "its fields differ in length");
    for (const int32_t codes : at.category_count.view().subspan(end.node, count)) end.category += std::max(codes, 0);
    starts_.push_back({end.node + count, end.category});
  }
  require(starts_.back().node == nodes && (outputs > 0 || nodes == 0), "its fields differ in length");
  require(starts_.back().category <= at.categories.size(), "categories are absent");
}

void Forest::read(size_t index, Tree& tree) const {
  require(index < size(), "trees are absent");
  const Arrays& at = arrays_;
  const size_t first = starts_[index].node;
  tree.output = at.output[index];
  tree.leaf_size = leaf_size();
  tree.weight = at.weight[index];
  tree.nodes.resize(at.size[index]);
  const Span<const double> values = at.value.view().subspan(first * tree.leaf_size, tree.nodes.size() * tree.leaf_size);
  tree.values.assign(values.begin(), values.end());
  const int32_t* codes = at.categories.view().data() + starts_[index].category;
  size_t i = first;
  for (Node& node : tree.nodes) {
    node.left = at.left[i];
    node.right = at.right[i];
    node.feature = at.feature[i];
    node.missing_left = at.missing_left[i] != 0;
    node.threshold = at.threshold[i];
    node.gain = at.gain[i];
    node.cover = at.cover[i];
    const int32_t count = at.category_count[i++];
    node.categorical = count >= 0;
    node.categories.clear();
    if (count <= 0) continue;
    node.categories.assign(codes, codes + count);
    codes += count;
  }
  check_tree(tree, features_, outputs_);
}

Tree Forest::operator[](size_t index) const {
  Tree tree;
  read(index, tree);
  return tree;
}

void Forest::for_each(size_t first, size_t end, const std::function<void(Tree&)>& visit) const {
  Tree tree;
  for (size_t index = first; index < end; ++index) {
    read(index, tree);
    visit(tree);
  }
}

Forest Forest::slice(Span<const int32_t> trees) const {
  Forest part(features_, outputs_);
  Tree tree;
  for (const int32_t index : trees) {
    read(index, tree);
    part.append(tree);
  }
  return part;
}

void Forest::reserve(size_t nodes) {
  const auto reserve_each = [nodes](auto&... arrays) { (arrays.edit().reserve(nodes), ...); };
  Arrays& at = arrays_;
  reserve_each(at.left, at.right, at.feature, at.missing_left, at.threshold, at.value, at.gain, at.cover,
               at.category_count);
}

void Forest::append(const Tree& tree) {
  Arrays& at = arrays_;
  at.size.edit().push_back(static_cast<int32_t>(tree.nodes.size()));
  at.output.edit().push_back(tree.output);
  at.weight.edit().push_back(tree.weight);
  const auto extend = [](auto& array, const auto& more) {
    array.edit().insert(array.edit().end(), more.begin(), more.end());
  };
  extend(at.value, tree.values);
  at.categories.edit().resize(starts_.back().category);
  const auto extend_with = [&](auto& array, const auto& field) {
    auto& values = array.edit();
    values.resize(values.size() + tree.nodes.size());
    std::transform(tree.nodes.begin(), tree.nodes.end(), values.end() - static_cast<ptrdiff_t>(tree.nodes.size()),
                   field);
  };
  extend_with(at.left, std::mem_fn(&Node::left));
  extend_with(at.right, std::mem_fn(&Node::right));
  extend_with(at.feature, std::mem_fn(&Node::feature));
  extend_with(at.missing_left, std::mem_fn(&Node::missing_left));
  extend_with(at.threshold, std::mem_fn(&Node::threshold));
  extend_with(at.gain, std::mem_fn(&Node::gain));
  extend_with(at.cover, std::mem_fn(&Node::cover));
  extend_with(at.category_count, [&](const Node& node) {
    if (node.categorical) extend(at.categories, node.categories);
    return node.categorical ? static_cast<int32_t>(node.categories.size()) : -1;
  });
  starts_.push_back({at.left.size(), at.categories.size()});
}

}  // namespace histboost
