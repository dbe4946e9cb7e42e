// The values that an imported tree's splits would have as leaves, which pruning needs.

#include <cmath>

#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

// The median of those that are finite and not negative. If some agree closely, it is sure and is of those alone, since
// the estimates that go wrong, where a constraint has clipped a weight, are scattered.
Estimate consensus(std::vector<double> all, double fallback) {
  all.erase(std::remove_if(all.begin(), all.end(), [](double x) { return !(x >= 0 && x < kInfinity); }), all.end());
  std::sort(all.begin(), all.end());
  std::vector<double> agreeing;
  for (size_t i = 1; i < all.size(); ++i) {
    if (all[i] - all[i - 1] <= 1e-4 * all[i]) agreeing.push_back(all[i]);
  }
  if (!agreeing.empty()) return {agreeing[agreeing.size() / 2], true};
  return {all.empty() ? fallback : all[all.size() / 2], false};
}

// With w for a node's weight and H for its cover, let S = w^2 (H + lambda). A split's gain is S(left) + S(right) -
// S(parent). A split of two splits then gives lambda. A split with a leaf gives the square of the rate, since the
// leaf's weight has been multiplied by it.
Estimate rate_from_gains(const Tree& tree, const std::vector<double>& weights) {
  const auto score = [&](size_t i, double lambda) {
    double squares = 0;
    for (size_t k = i * tree.leaf_size; k < (i + 1) * tree.leaf_size; ++k) squares += weights[k] * weights[k];
    return squares * (tree.nodes[i].cover / static_cast<double>(tree.leaf_size) + lambda);
  };
  // What split i's gain leaves for its leaves' scores, and what those scores are.
  const auto sides = [&](size_t i, double lambda) {
    double expected = tree.nodes[i].gain + score(i, lambda), found = 0;
    for (const int32_t child : {tree.nodes[i].left, tree.nodes[i].right}) {
      tree.nodes[child].is_leaf() ? found += score(child, lambda) : expected -= score(child, lambda);
    }
    return std::pair{expected, found};
  };
  std::vector<double> lambdas, rates;
  std::vector<size_t> above_leaves;
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    if (tree.nodes[i].is_leaf() || tree.nodes[i].cover <= 0) continue;
    const auto [at_zero, found] = sides(i, 0);
    found > 0 ? above_leaves.push_back(i) : lambdas.push_back(std::fabs(at_zero / (at_zero - sides(i, 1).first)));
  }
  const double lambda = consensus(lambdas, 1).value;
  for (const size_t i : above_leaves) rates.push_back(std::sqrt(sides(i, lambda).second / sides(i, lambda).first));
  return consensus(rates, 0.3);  // the default, for a file without gains and covers
}

}  // namespace

Estimate infer_rate(const Tree& tree, const std::vector<double>& weights) {
  // Some updaters leave the leaves' weights as they were, and then every leaf gives the same rate.
  std::vector<double> rates;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (tree.nodes[i / tree.leaf_size].is_leaf() && weights[i] != 0) rates.push_back(tree.values[i] / weights[i]);
  }
  const Estimate rate = consensus(rates, 1);
  const auto agrees = [&](double x) { return std::fabs(x / rate.value - 1) < 1e-5; };
  const bool is_shared = 2 * static_cast<size_t>(std::count_if(rates.begin(), rates.end(), agrees)) > rates.size();
  return rate.is_sure && rate.value != 1 && is_shared ? rate : rate_from_gains(tree, weights);
}

void apply_rates(std::vector<Tree>& trees, const std::vector<Estimate>& rates) {
  // A tree that leaves its rate in doubt takes that of the last one that does not, or else of the first.
  auto sure = std::find_if(rates.begin(), rates.end(), [](const Estimate& rate) { return rate.is_sure; });
  for (size_t t = 0; t < trees.size(); ++t) {
    if (rates[t].is_sure) sure = rates.begin() + t;
    const double rate = (sure != rates.end() ? *sure : rates[t]).value;
    for (size_t i = 0; i < trees[t].values.size(); ++i) {
      if (!trees[t].nodes[i / trees[t].leaf_size].is_leaf()) trees[t].values[i] *= rate;
    }
  }
}

void average_children(Tree& tree) {
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    if (node.is_leaf()) continue;
    const double left = tree.nodes[node.left].cover, both = left + tree.nodes[node.right].cover;
    const double share = both > 0 ? left / both : 0.5;
    for (size_t k = 0; k < tree.leaf_size; ++k) {
      tree.value(i, k) = share * tree.value(node.left, k) + (1 - share) * tree.value(node.right, k);
    }
  }
}

}  // namespace histboost::model_file
