#include "core/model/forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/base/math.h"
#include "core/data/cuts.h"

namespace histboost {
namespace {

void require(bool condition, const char* fault) {
  if (!condition) fail("The model is damaged: ", fault, ".");
}

bool are_ascending_codes(Span<const int32_t> codes) {
  return codes.empty() || (is_category_code(codes[0]) && is_category_code(codes[codes.size() - 1]) &&
                           std::adjacent_find(codes.begin(), codes.end(), std::greater_equal<>()) == codes.end());
}

// Most trees have no sets, which is quicker to find than the sum.
size_t count_categories(Span<const int32_t> counts) {
  const auto add = [](size_t total, int32_t count) { return total + std::max(count, 0); };
  return has_sets(counts) ? std::accumulate(counts.begin(), counts.end(), size_t{0}, add) : 0;
}

// The nodes other than the root that are some split's child. A leaf marks the root, which saves a branch.
int32_t count_children(const int32_t* left, const int32_t* right, int32_t count) {
  constexpr int32_t kBatch = 128;
  std::vector<uint8_t> is_child(count);
  uint8_t* const marks = is_child.data();
  for (int32_t first = 0; first < count; first += kBatch) {
    // Many virtual machines let no load pass a store whose address is not yet known, so the addresses come first.
    std::array<std::array<int32_t, 2>, kBatch> children;
    const int32_t size = std::min(kBatch, count - first);
#pragma omp simd
    for (int32_t i = 0; i < size; ++i) {
      const int32_t is_split = ~(left[first + i] >> 31);
      children[i][0] = left[first + i] & is_split, children[i][1] = right[first + i] & is_split;
    }
    int32_t done = 0;
    for (; done + 4 <= size; done += 4) {
      std::array<uint64_t, 4> pairs;
      HB_UNROLL for (int32_t i = 0; i < 4; ++i) pairs[i] = bit_cast<uint64_t>(children[done + i]);
      HB_UNROLL for (const uint64_t pair : pairs) marks[pair >> 32] = marks[static_cast<uint32_t>(pair)] = 1;
    }
    for (; done < size; ++done) marks[children[done][0]] = marks[children[done][1]] = 1;
  }
  int32_t marked = 0;
#pragma omp simd reduction(+ : marked)
  for (int32_t i = 1; i < count; ++i) marked += marks[i];
  return marked;
}

}  // namespace

bool has_sets(Span<const int32_t> category_counts) {
  int32_t all = -1;
#pragma omp simd reduction(& : all)
  for (size_t i = 0; i < category_counts.size(); ++i) all &= category_counts[i];
  return all >= 0;
}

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
    end.category += count_categories(at.category_count.view().subspan(end.node, count));
    starts_.push_back({end.node + count, end.category});
  }
  require(starts_.back().node == nodes && (outputs > 0 || nodes == 0), "its fields differ in length");
  require(starts_.back().category <= at.categories.size(), "categories are absent");
}

// Children must follow their parent and have no other, which rules out cycles and makes every walk end. Leaves come at
// random, so the loops over all the nodes have no branches.
void Forest::check(size_t index) const {
  require(index < size(), "trees are absent");
  const Arrays& at = arrays_;
  require(at.output[index] >= 0 && at.output[index] + leaf_size() <= outputs_, "a tree's output is out of range");
  const size_t first = starts_[index].node;
  const int32_t count = at.size[index], columns = static_cast<int32_t>(std::min<size_t>(features_, INT32_MAX));
  const int32_t *left = &at.left[first], *right = &at.right[first], *feature = &at.feature[first];
  const double* threshold = &at.threshold[first];
  int32_t splits = 0, misplaced = 0, unknown = 0, undefined = 0;
#pragma omp simd reduction(+ : splits, misplaced, unknown, undefined)
  for (int32_t i = 0; i < count; ++i) {
    const int32_t is_split = left[i] >= 0;
    splits += is_split;
    misplaced += is_split & ((left[i] <= i) | (left[i] >= count) | (right[i] <= i) | (right[i] >= count));
    unknown += is_split & ((feature[i] < 0) | (feature[i] >= columns));
    undefined += is_split & static_cast<int32_t>(std::isnan(threshold[i]));
  }
  require(misplaced == 0 && count_children(left, right, count) == 2 * int64_t{splits},
          "a node's children are out of place");
  require(unknown == 0, "a split's column is out of range");
  require(undefined == 0, "a threshold is not a number");
  for (size_t i = first, code = starts_[index].category; code < starts_[index + 1].category; ++i) {
    const size_t codes = std::max(at.category_count[i], 0);
    require(at.left[i] < 0 || are_ascending_codes(at.categories.view().subspan(code, codes)),
            "a split's categories are invalid");
    code += codes;
  }
}

void Forest::read(size_t index, Tree& tree) const {
  check(index);
  const Arrays& at = arrays_;
  const size_t first = starts_[index].node;
  tree.output = at.output[index];
  tree.leaf_size = leaf_size();
  tree.weight = at.weight[index];
  tree.nodes.resize(at.size[index]);
  const Span<const double> values = at.value.view().subspan(first * tree.leaf_size, tree.nodes.size() * tree.leaf_size);
  tree.values.assign(values.begin(), values.end());
  const int32_t *left = &at.left[first], *right = &at.right[first], *feature = &at.feature[first];
  const int32_t *missing_left = &at.missing_left[first], *category_count = &at.category_count[first];
  const double *threshold = &at.threshold[first], *gain = &at.gain[first], *cover = &at.cover[first];
  const int32_t* codes = at.categories.view().data() + starts_[index].category;
  size_t i = 0;
  for (Node& node : tree.nodes) {
    node.left = left[i];
    node.right = right[i];
    node.feature = feature[i];
    node.missing_left = missing_left[i] != 0;
    node.threshold = threshold[i];
    node.gain = gain[i];
    node.cover = cover[i];
    const int32_t count = category_count[i++];
    node.categorical = count >= 0;
    node.categories.clear();
    if (count <= 0) continue;
    node.categories.assign(codes, codes + count);
    codes += count;
  }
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
  for (const int32_t index : trees) check(index);
  const auto is_gap = [](int32_t tree, int32_t next) { return next != tree + 1; };
  const bool is_run = !trees.empty() && std::adjacent_find(trees.begin(), trees.end(), is_gap) == trees.end();
  // Each tree has the part of an array from start(its index) to start(the next).
  const auto take = [&](const auto& from, auto& to, const auto& start) {
    size_t size = 0;
    for (const int32_t index : trees) size += start(index + 1) - start(index);
    if (is_run) return static_cast<void>(to = from.view().subspan(start(trees[0]), size));
    auto& values = to.edit();
    values.reserve(size);
    for (const int32_t index : trees)
      values.insert(values.end(), from.view().data() + start(index), from.view().data() + start(index + 1));
  };
  Arrays part;
  const auto take_each = [&](const auto& start, auto... members) {
    (take(arrays_.*members, part.*members, start), ...);
  };
  take_each([](size_t index) { return index; }, &Arrays::size, &Arrays::output, &Arrays::weight);
  take_each([&](size_t index) { return starts_[index].node; }, &Arrays::left, &Arrays::right, &Arrays::feature,
            &Arrays::missing_left, &Arrays::threshold, &Arrays::gain, &Arrays::cover, &Arrays::category_count);
  take_each([&, width = leaf_size()](size_t index) { return starts_[index].node * width; }, &Arrays::value);
  take_each([&](size_t index) { return starts_[index].category; }, &Arrays::categories);
  return {std::move(part), features_, outputs_};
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
