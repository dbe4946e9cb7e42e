#include "core/predict/shap_forest.h"

#include <map>

namespace histboost {
namespace {

// For angles up to pi. The library's cosine could start Newton's method elsewhere, and so change a root's last bit.
double cosine(double angle) {
  double sum = 1;
  for (int k = 30; k > 0; k -= 2) sum = 1 - sum * angle * angle / (k * (k - 1));
  return sum;
}

// A Legendre polynomial's value and slope.
std::pair<double, double> legendre(double degree, double x) {
  double value = 1;
  double lower = 0;
  for (int k = 1; k <= degree; ++k) lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
  return {value, degree * (x * value - lower) / (x * x - 1)};
}

// The Gauss-Legendre rule on [0, 1], which integrates exactly every polynomial of degree below 2 * count.
std::vector<QuadraturePoint> gauss_legendre(size_t count) {
  constexpr double kPi = 3.141592653589793;
  const auto degree = static_cast<double>(count);
  std::vector<QuadraturePoint> points(count);
  for (size_t i = 0; i < count; ++i) {
    double root = cosine(kPi * (static_cast<double>(i) + 0.75) / (degree + 0.5));
    for (int step = 0; step < 6; ++step) {
      const auto [value, slope] = legendre(degree, root);
      root -= value / slope;
    }
    const double slope = legendre(degree, root).second;
    points[i] = {(1 - root) / 2, 1 / ((1 - root * root) * slope * slope)};
  }
  return points;
}

// Numbers things from 0 in the order in which they are met.
class Numbering {
 public:
  explicit Numbering(size_t things = 0) : numbers_(things, -1) {}

  int32_t operator()(int32_t thing) {
    if (numbers_[thing] >= 0) return numbers_[thing];
    met_.push_back(thing);
    return numbers_[thing] = static_cast<int32_t>(met_.size() - 1);
  }

  int32_t at(int32_t thing) const { return numbers_[thing]; }
  const std::vector<int32_t>& met() const { return met_; }

 private:
  std::vector<int32_t> numbers_;  // -1 for those yet to come
  std::vector<int32_t> met_;
};

// Covers that say nothing, as when no row had weight, count as equal.
double right_share(const Tree& tree, const Node& node) {
  const double right = tree.nodes[node.right].cover;
  const double share = right / (tree.nodes[node.left].cover + right);
  return share >= 0 && share <= 1 ? std::clamp(share, 0x1p-53, 1 - 0x1p-53) : 0.5;
}

// Gives each node its buffers, and returns the tree's height.
int32_t assign_buffers(Span<ShapNode> nodes) {
  std::vector<int32_t> heights(nodes.size());
  for (size_t i = nodes.size(); i-- > 0;) {
    ShapNode& node = nodes[i];
    if (node.is_leaf()) continue;
    heights[i] = 1 + std::max(heights[node.left], heights[node.right]);
    node.delta_buffer = shap_buffers(heights[i]) - 1;
    nodes[node.left].first_buffer = node.delta_buffer - 2 * kShapPoints;
    nodes[node.right].first_buffer = node.delta_buffer - kShapPoints;
    nodes[node.left].parent = nodes[node.right].parent = static_cast<int32_t>(i);
  }
  nodes[0].first_buffer = shap_buffers(heights[0]);
  return heights[0];
}

// Lists the steps of a walk that is depth first, and links each split to the one above with the same feature.
// Returns the most features on any path. `latest` has the lowest branch so far on each feature, and is left all -1.
int32_t list_steps(Span<ShapNode> nodes, std::vector<int32_t>& latest, ShapStep*& next_step) {
  struct Visit {
    int32_t node;
    int32_t earlier;   // what `latest` had for its feature
    int32_t features;  // on the path down to it
    int children_done;
  };
  std::vector<Visit> path;
  int32_t most = 0;
  const auto add_step = [&](ShapStep::Kind kind, int32_t node) { *next_step++ = {kind, node}; };
  const auto enter = [&](int32_t index, int32_t features) {
    ShapNode& node = nodes[index];
    if (node.is_leaf()) return add_step(ShapStep::leaf, index);
    const int32_t earlier = latest[node.feature];
    if (earlier >= 0) {
      const ShapNode& above = nodes[nodes[earlier].parent];
      node.earlier_buffer = above.delta_buffer;
      node.earlier_side = earlier == above.right ? 1 : -1;
      node.path_share = above.path_share * (earlier == above.right ? above.share : 1 - above.share);
    }
    features += earlier < 0;
    most = std::max(most, features);
    const bool is_stump = nodes[node.left].is_leaf() && nodes[node.right].is_leaf();
    add_step(is_stump ? ShapStep::stump : ShapStep::down, index);
    if (!is_stump) path.push_back({index, earlier, features, 0});
  };
  for (enter(0, 0); !path.empty();) {
    Visit& visit = path.back();
    const ShapNode& node = nodes[visit.node];
    if (visit.children_done < 2) {
      latest[node.feature] = visit.children_done++ == 0 ? node.left : node.right;
      enter(latest[node.feature], visit.features);
    } else {
      latest[node.feature] = visit.earlier;
      add_step(ShapStep::up, visit.node);
      path.pop_back();
    }
  }
  return most;
}

void find_means(const Tree& tree, size_t k, Span<const ShapNode> nodes, double* means) {
  for (size_t i = nodes.size(); i-- > 0;) {
    const ShapNode& node = nodes[i];
    means[i] = node.is_leaf() ? tree.weight * tree.value(i, k)
                              : means[node.left] + node.share * (means[node.right] - means[node.left]);
  }
}

// What is left to join once a run's trees are in the forest's arrays. Their nodes still have the model's features, the
// matrix's columns and the run's own sets.
struct CompiledRun {
  std::vector<std::pair<int32_t, ShapTree>> trees;  // with their outputs, and as yet without their first points
  Numbering features;
  Numbering columns;
  BinnedForest binned;
  bool exact = true;
  size_t first_set = 0;
};

CompiledRun compile_run(const ForEachTree& for_each_tree, size_t first_node, const Cuts& cuts,
                        Span<const FeatureMatch> matches, const ShapForest& forest) {
  CompiledRun run{{}, Numbering(matches.size()), Numbering(cuts.size()), {}};
  std::vector<int32_t> latest(matches.size(), -1);
  for_each_tree([&](const Tree& tree) {
    const Span<ShapNode> nodes(&forest.nodes[first_node], tree.nodes.size());
    run.binned.nodes.clear();
    run.exact &= bin_tree(tree, cuts, matches, run.binned);
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = tree.nodes[i];
      nodes[i] = {};
      if (node.is_leaf()) continue;
      nodes[i] = {run.binned.nodes[i].rule, node.feature, -1, node.left, node.right};
      nodes[i].share = right_share(tree, node);
      run.features(node.feature);
      run.columns(nodes[i].rule.feature);
    }
    ShapTree plan{first_node, first_node * tree.leaf_size, 2 * first_node, 0, 0, 0, assign_buffers(nodes)};
    ShapStep* next_step = &forest.steps[plan.first_step];
    plan.points = (list_steps(nodes, latest, next_step) + 1) / 2;
    plan.steps = static_cast<int32_t>(next_step - &forest.steps[plan.first_step]);
    for (size_t k = 0; k < tree.leaf_size; ++k, plan.first_mean += nodes.size()) {
      find_means(tree, k, nodes, &forest.means[plan.first_mean]);
      run.trees.emplace_back(tree.output + k, plan);
    }
    first_node += nodes.size();
  });
  return run;
}

}  // namespace

ShapForest::ShapForest(Context& context, const TreeRuns& runs, size_t outputs, const Cuts& cuts,
                       Span<const FeatureMatch> matches)
    : trees(outputs),
      expected(outputs),
      nodes(runs.first_nodes.back()),
      means(nodes.size() * runs.leaf_size),
      steps(2 * nodes.size()) {
  std::vector<CompiledRun> compiled(runs.trees.size());
  context.parallel_for(compiled.size(), [&](size_t r, int) {
    compiled[r] = compile_run(runs.trees[r], runs.first_nodes[r], cuts, matches, *this);
  });

  Numbering all_features(matches.size());
  Numbering all_columns(cuts.size());
  std::map<int32_t, size_t> first_points;  // by their count
  for (CompiledRun& run : compiled) {
    exact &= run.exact;
    for (const int32_t feature : run.features.met()) all_features(feature);
    for (const int32_t column : run.columns.met()) all_columns(column);
    run.first_set = sets.size();
    sets.insert(sets.end(), run.binned.sets.begin(), run.binned.sets.end());
    for (auto [output, plan] : run.trees) {
      const auto [found, is_new] = first_points.try_emplace(plan.points, points.size());
      plan.first_point = found->second;
      if (is_new) {
        for (const QuadraturePoint point : gauss_legendre(plan.points)) points.push_back(point);
      }
      buffers = std::max<size_t>(buffers, shap_buffers(plan.height + 1));
      expected[output] += means[plan.first_mean];
      if (plan.height > 0) trees[output].push_back(plan);
    }
  }
  features = all_features.met();
  columns = all_columns.met();

  context.parallel_for(compiled.size(), [&](size_t r, int) {
    for (size_t i = runs.first_nodes[r]; i < runs.first_nodes[r + 1]; ++i) {
      ShapNode& node = nodes[i];
      if (node.is_leaf()) continue;
      node.feature = all_features.at(node.feature);
      node.rule.feature = all_columns.at(node.rule.feature);
      if (node.rule.is_categorical()) node.rule.set += static_cast<int32_t>(compiled[r].first_set);
    }
  });
}

}  // namespace histboost
