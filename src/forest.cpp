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

template <class Get>
SEXP by_node(const std::vector<Tree>& trees, const Get& get) {
  size_t count = 0;
  for (const Tree& tree : trees) count += tree.nodes.size();
  Rcpp::Vector<Rcpp::traits::r_sexptype_traits<decltype(get(Node()))>::rtype> values(Rcpp::no_init(count));
  auto next = values.begin();
  for (const Tree& tree : trees) next = std::transform(tree.nodes.begin(), tree.nodes.end(), next, get);
  return values;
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
  constexpr int kFields = 13;
  Rcpp::List forest(kFields);
  Rcpp::CharacterVector names(kFields);
  auto put = [&, next = 0](const char* name, const Rcpp::RObject& field) mutable {
    names[next] = name;
    forest[next++] = field;
  };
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
  forest.names() = names;
  return forest;
}

void for_each_tree(const Rcpp::List& forest, size_t features, size_t outputs, const std::function<void(Tree&)>& visit) {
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

  Tree tree;
  const int32_t* codes = categories.begin();
  for (size_t t = 0, i = 0; t < sizes.size(); ++t) {
    tree.output = tree_outputs[t];
    tree.leaf_size = width;
    tree.weight = weights[t];
    tree.values.assign(&values[i * width], values.data() + (i + sizes[t]) * width);
    tree.nodes.resize(sizes[t]);
    for (Node& node : tree.nodes) {
      node.left = left[i];
      node.right = right[i];
      node.feature = feature[i];
      node.missing_left = missing_left[i] != 0;
      node.threshold = threshold[i];
      node.gain = gain[i];
      node.cover = cover[i];
      node.categorical = category_count[i] >= 0;
      node.categories.clear();
      if (const int32_t code_count = category_count[i++]; code_count > 0) {
        require(code_count <= categories.end() - codes, "categories are absent");
        node.categories.assign(codes, codes + code_count);
        codes += code_count;
      }
    }
    check_tree(tree, features, outputs);
    visit(tree);
  }
}

std::vector<Tree> read_trees(const Rcpp::List& forest, size_t features, size_t outputs) {
  std::vector<Tree> trees;
  for_each_tree(forest, features, outputs, [&](Tree& tree) { trees.push_back(std::move(tree)); });
  return trees;
}

}  // namespace histboost::glue
