// Trees as flat R vectors, with an entry for each node of each tree in turn. See docs/formats.md.

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "glue.h"

namespace histboost::glue {
namespace {

void require(bool condition, const char* fault) {
  if (!condition) fail("The model is damaged: ", fault, ".");
}

// Children must follow their parent and have no other, which rules out cycles and makes every walk end.
void check_tree(const Tree& tree, size_t features, size_t outputs) {
  require(tree.output >= 0 && tree.output + tree.width <= outputs, "a tree's output is out of range");
  std::vector<bool> has_parent(tree.nodes.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    if (node.is_leaf()) continue;
    for (const size_t child : {static_cast<size_t>(node.left), static_cast<size_t>(node.right)}) {
      require(child > i && child < tree.nodes.size() && !has_parent[child], "a node's children are out of place");
      has_parent[child] = true;
    }
    require(node.feature >= 0 && static_cast<size_t>(node.feature) < features, "a split's column is out of range");
    require(!std::isnan(node.threshold), "a threshold is not a number");
    require(std::all_of(node.categories.begin(), node.categories.end(), is_category_code) &&
                std::adjacent_find(node.categories.begin(), node.categories.end(), std::greater_equal<>()) ==
                    node.categories.end(),
            "a split's categories are invalid");
  }
}

template <class Get>
SEXP by_node(const std::vector<Tree>& trees, const Get& get) {
  std::vector<decltype(get(Node()))> values;
  for (const Tree& tree : trees) std::transform(tree.nodes.begin(), tree.nodes.end(), std::back_inserter(values), get);
  return Rcpp::wrap(values);
}

}  // namespace

Rcpp::List write_trees(const std::vector<Tree>& trees) {
  std::vector<int> sizes;
  std::vector<int> outputs;
  std::vector<double> weights;
  std::vector<double> values;
  std::vector<int> categories;
  for (const Tree& tree : trees) {
    sizes.push_back(static_cast<int>(tree.nodes.size()));
    outputs.push_back(tree.output);
    weights.push_back(tree.weight);
    values.insert(values.end(), tree.values.begin(), tree.values.end());
    for (const Node& node : tree.nodes)
      categories.insert(categories.end(), node.categories.begin(), node.categories.end());
  }
  Rcpp::List forest;
  const auto put = [&](const char* name, const Rcpp::RObject& field) { forest.push_back(field, name); };
  put("size", Rcpp::wrap(sizes));
  put("output", Rcpp::wrap(outputs));
  put("weight", Rcpp::wrap(weights));
  put("left", by_node(trees, [](const Node& node) { return node.left; }));
  put("right", by_node(trees, [](const Node& node) { return node.right; }));
  put("feature", by_node(trees, [](const Node& node) { return node.feature; }));
  put("missing_left", by_node(trees, [](const Node& node) { return node.missing_left; }));
  put("threshold", by_node(trees, [](const Node& node) { return node.threshold; }));
  put("value", Rcpp::wrap(values));
  put("gain", by_node(trees, [](const Node& node) { return node.gain; }));
  put("cover", by_node(trees, [](const Node& node) { return node.cover; }));
  put("category_count", by_node(trees, [](const Node& node) {
        return node.categorical ? static_cast<int>(node.categories.size()) : -1;
      }));
  put("categories", Rcpp::wrap(categories));
  return forest;
}

std::vector<Tree> read_trees(const Rcpp::List& forest, size_t features, size_t outputs) {
  const Span<const int32_t> sizes = integers(forest["size"]);
  const Span<const int32_t> tree_outputs = integers(forest["output"]);
  const Span<const double> weights = doubles(forest["weight"]);
  require(sizes.size() == tree_outputs.size() && sizes.size() == weights.size(), "its fields differ in length");
  size_t count = 0;
  for (const int32_t size : sizes) {
    require(size > 0, "a tree has no nodes");
    count += size;
  }
  const auto per_node = [&](auto field) {
    require(field.size() == count, "its fields differ in length");
    return field;
  };
  const auto left = per_node(integers(forest["left"]));
  const auto right = per_node(integers(forest["right"]));
  const auto feature = per_node(integers(forest["feature"]));
  const auto missing_left = per_node(integers(forest["missing_left"]));
  const auto threshold = per_node(doubles(forest["threshold"]));
  const auto gain = per_node(doubles(forest["gain"]));
  const auto cover = per_node(doubles(forest["cover"]));
  const auto category_count = per_node(integers(forest["category_count"]));
  const Span<const int32_t> categories = integers(forest["categories"]);
  const Span<const double> values = doubles(forest["value"]);
  const size_t width = values.size() == count ? 1 : outputs;
  require(width > 0 && values.size() == count * width, "its fields differ in length");

  std::vector<Tree> trees(sizes.size());
  const int32_t* codes = categories.begin();
  for (size_t t = 0, i = 0; t < trees.size(); ++t) {
    trees[t] = {tree_outputs[t], width, weights[t], {}, {&values[i * width], values.data() + (i + sizes[t]) * width}};
    trees[t].nodes.reserve(sizes[t]);
    for (const size_t end = i + sizes[t]; i < end; ++i) {
      const int32_t code_count = std::max(category_count[i], 0);
      require(code_count <= categories.end() - codes, "categories are absent");
      trees[t].nodes.push_back({left[i],
                                right[i],
                                feature[i],
                                missing_left[i] != 0,
                                threshold[i],
                                category_count[i] >= 0,
                                {codes, codes + code_count},
                                gain[i],
                                cover[i]});
      codes += code_count;
    }
    check_tree(trees[t], features, outputs);
  }
  return trees;
}

}  // namespace histboost::glue
