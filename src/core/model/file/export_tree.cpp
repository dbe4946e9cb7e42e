// Trees as XGBoost's files have them.

#include <cfloat>
#include <cmath>

#include "core/data/cuts.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

// XGBoost rounds values to float32, so all that round to the same one as the threshold must go the same way. They go
// as the likeliest of them does, which is a decimal of up to seven digits if there is one, and else that float32.
double float32_threshold(double threshold) {
  const auto nearest = static_cast<float>(std::clamp<double>(threshold, -FLT_MAX, FLT_MAX));
  if (nearest == 0 || threshold <= float32_boundary(nearest)) return nearest;
  const double scale = std::pow(10.0, 6 - std::floor(std::log10(std::fabs(double{nearest}))));
  const double decimal = std::round(nearest * scale) / scale;
  const double likeliest = scale >= 1 && static_cast<float>(decimal) == nearest ? decimal : nearest;
  return likeliest < threshold ? std::nextafter(nearest, FLT_MAX) : nearest;
}

// The arrays of a file that a forest does not have, for one tree after another.
struct Links {
  static constexpr int32_t kCutOff = -2;

  struct Totals {
    size_t cut_off = 0, sets = 0, codes = 0, weights = 0;
  };

  std::vector<int32_t> parents;
  std::vector<int32_t> set_nodes{}, set_sizes{};
  std::vector<size_t> set_starts{};
  // These two are only for vector leaves, each of which has its place among its tree's leaves as its right child.
  std::vector<int32_t> rights{};
  std::vector<double> leaf_weights{};
  std::vector<Totals> totals{{}};  // before each tree, and after the last
};

Links find_links(const Forest& forest) {
  const Forest::Arrays& at = forest.arrays();
  const size_t width = forest.leaf_size();
  Links links{std::vector(at.left.size(), Links::kCutOff)};
  for (size_t id = 0; id < forest.size(); ++id) {
    const size_t first = forest.first_node(id);
    const int32_t size = at.size[id], *left = &at.left[first], *right = &at.right[first];
    const int32_t* code_count = &at.category_count[first];
    int32_t* parents = &links.parents[first];
    size_t codes = 0;
    for (int32_t i = 0; i < size; ++i) {
      const int32_t mask = -static_cast<int32_t>(left[i] >= 0);  // a leaf writes to the root, which saves a branch
      parents[left[i] & mask] = parents[right[i] & mask] = i;
      if (code_count[i] < 0) continue;
      links.set_nodes.push_back(i), links.set_starts.push_back(codes), links.set_sizes.push_back(code_count[i]);
      codes += code_count[i];
    }
    parents[0] = width > 1 ? -1 : INT32_MAX;
    for (int32_t i = 0, leaves = 0; width > 1 && i < size; ++i) {
      links.rights.push_back(left[i] < 0 ? leaves++ : right[i]);
      const double* values = &at.value[(first + i) * width];
      if (left[i] < 0) links.leaf_weights.insert(links.leaf_weights.end(), values, values + width);
    }
    const Links::Totals before = links.totals.back();
    links.totals.push_back({before.cut_off + std::count(parents, parents + size, Links::kCutOff),
                            links.set_nodes.size(), before.codes + codes, links.leaf_weights.size()});
  }
  return links;
}

}  // namespace

// Each array is made for the whole forest in one pass, and the trees take their parts of it.
Array export_trees(const Forest& forest, size_t features, double rate) {
  const Forest::Arrays& at = forest.arrays();
  const size_t nodes = at.left.size(), width = forest.leaf_size();
  const bool has_vectors = width > 1;
  const auto packed = [](NumberType type, const auto& values) { return Numbers(Numbers::Form::packed, type, values); };
  const auto column = [nodes](NumberType type, const auto& value_at, size_t per_node = 1) {
    return Numbers(Numbers::Form::packed, type, nodes * per_node, value_at);
  };
  const auto entry_of = [](const auto& array) { return [from = array.view()](size_t i) { return from[i]; }; };
  const auto left = entry_of(at.left), right = entry_of(at.right), code_count = entry_of(at.category_count);
  const auto value = entry_of(at.value);

  const Links links = find_links(forest);
  const auto is_cut_off = [parents = links.parents.data()](size_t i) { return parents[i] == Links::kCutOff; };
  // A node that pruning has cut off has a parent of 0, and is marked by its split's index.
  const Numbers parents = column(NumberType::int32, [&](size_t i) { return is_cut_off(i) ? 0 : links.parents[i]; });
  const Numbers indices = column(NumberType::int32, [=, feature = entry_of(at.feature)](size_t i) {
    return is_cut_off(i) ? INT32_MAX : feature(i);
  });
  const Numbers default_left = column(NumberType::uint8, [=, missing_left = entry_of(at.missing_left)](size_t i) {
    return (missing_left(i) != 0) | is_cut_off(i);
  });
  // A weight is a value before the learning rate, but some versions predict from those of vector leaves.
  const auto weight = [=](size_t i) {
    return value(i) / (rate == 0 || (has_vectors && left(i / width) < 0) ? 1 : rate);
  };
  const Numbers weights = column(NumberType::float32, weight, width);
  const Numbers conditions = column(NumberType::float32, [=, threshold = entry_of(at.threshold)](size_t i) {
    return left(i) < 0 && !has_vectors ? value(i) : float32_threshold(threshold(i));
  });
  const Numbers lefts = column(NumberType::int32, left);
  const Numbers rights = has_vectors ? packed(NumberType::int32, links.rights) : column(NumberType::int32, right);
  const Numbers types = column(NumberType::uint8, [=](size_t i) { return code_count(i) >= 0; });
  const Numbers gains = column(NumberType::float32, entry_of(at.gain));
  const Numbers covers = column(NumberType::float32, entry_of(at.cover));
  const Numbers leaf_weights = packed(NumberType::float32, links.leaf_weights);
  const Numbers codes(Numbers::Form::packed, NumberType::int32, at.categories.size(), entry_of(at.categories));
  const Numbers set_nodes = packed(NumberType::int32, links.set_nodes);
  const Numbers set_starts = packed(NumberType::int64, links.set_starts);
  const Numbers set_sizes = packed(NumberType::int64, links.set_sizes);
  const Numbers ids(Numbers::Form::single, NumberType::int32, forest.size(), [](size_t id) { return id; });

  Array trees;
  trees.items.reserve(forest.size());
  for (size_t id = 0; id < forest.size(); ++id) {
    const size_t first = forest.first_node(id), size = at.size[id];
    const Links::Totals &before = links.totals[id], &after = links.totals[id + 1];
    Object out;
    out.keys.reserve(17), out.items.reserve(17);
    out.add("base_weights", weights.part(first * width, size * width));
    out.add("categories", codes.part(before.codes, after.codes - before.codes));
    out.add("categories_nodes", set_nodes.part(before.sets, after.sets - before.sets));
    out.add("categories_segments", set_starts.part(before.sets, after.sets - before.sets));
    out.add("categories_sizes", set_sizes.part(before.sets, after.sets - before.sets));
    out.add("default_left", default_left.part(first, size));
    out.add("id", ids.part(id, 1));
    if (has_vectors) out.add("leaf_weights", leaf_weights.part(before.weights, after.weights - before.weights));
    out.add("left_children", lefts.part(first, size));
    out.add("loss_changes", gains.part(first, size));
    out.add("parents", parents.part(first, size));
    out.add("right_children", rights.part(first, size));
    out.add("split_conditions", conditions.part(first, size));
    out.add("split_indices", indices.part(first, size));
    out.add("split_type", types.part(first, size));
    out.add("sum_hessian", covers.part(first, size));
    out.add("tree_param", Object{{"num_deleted", "num_feature", "num_nodes", "size_leaf_vector"},
                                 {std::to_string(after.cut_off - before.cut_off), std::to_string(features),
                                  std::to_string(size), std::to_string(width)}});
    trees.items.emplace_back(std::move(out));
  }
  return trees;
}

}  // namespace histboost::model_file
