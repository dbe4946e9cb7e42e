#include "core/predict/credit.h"

#include <bitset>
#include <cmath>
#include <numeric>

namespace histboost {
namespace {

size_t count_references(const DerivedFeature& feature) { return feature.references.size() / feature.inputs.size(); }

// The feature's values for some rows, when the inputs outside the set `known` come from one reference row.
std::vector<double> derive_with_reference(const Schema& schema, const DerivedFeature& feature,
                                          Span<const double* const> inputs, size_t rows, std::bitset<kMostInputs> known,
                                          size_t reference) {
  std::vector<double> constants(rows * feature.inputs.size()), values(rows);
  std::array<const double*, kMostInputs> columns{};
  for (size_t i = 0; i < feature.inputs.size(); ++i) {
    std::fill_n(&constants[i * rows], rows, feature.references[i * count_references(feature) + reference]);
    columns[i] = known[i] ? inputs[i] : &constants[i * rows];
  }
  derive(schema, feature, {columns.data(), columns.size()}, values);
  return values;
}

// Jansen's estimate of each input's total effect, as a share of them all.
std::vector<double> find_shares(const Schema& schema, const DerivedFeature& feature, const StepCurve& crossings) {
  const size_t rows = count_references(feature);
  std::vector<const double*> inputs;
  for (size_t i = 0; i < feature.inputs.size(); ++i) inputs.push_back(feature.references.data() + i * rows);
  std::vector<double> shares(inputs.size());
  const auto all = std::bitset<kMostInputs>().set();
  for (size_t reference = 0; reference < rows; ++reference) {
    const std::vector<double> own = derive_with_reference(schema, feature, inputs, rows, all, reference);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::vector<double> moved =
          derive_with_reference(schema, feature, inputs, rows, all ^ std::bitset<kMostInputs>(1U << i), reference);
      for (size_t row = 0; row < rows; ++row) {
        const double change = crossings(moved[row]) - crossings(own[row]);
        shares[i] += change * change;
      }
    }
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 1 / static_cast<double>(shares.size());
  return shares;
}

// The share of a split's cover that goes to one of its children.
double cover_share(const Tree& tree, size_t split, size_t child) {
  const double both = tree.nodes[tree.nodes[split].left].cover + tree.nodes[tree.nodes[split].right].cover;
  return both > 0 ? tree.nodes[child].cover / both : 0.5;
}

// Laid out as the tree's values are.
std::vector<double> mean_leaf_values(const Tree& tree) {
  std::vector<double> means = tree.values;
  for (size_t i = tree.nodes.size(); i-- > 0;) {
    const Node& node = tree.nodes[i];
    for (size_t k = 0; k < tree.leaf_size && !node.is_leaf(); ++k) {
      means[i * tree.leaf_size + k] = cover_share(tree, i, node.left) * means[node.left * tree.leaf_size + k] +
                                      cover_share(tree, i, node.right) * means[node.right * tree.leaf_size + k];
    }
  }
  return means;
}

// Which values of one feature can reach a node, and the chance that the other features then let a row reach it.
struct Reach {
  double from = -kInfinity;
  double below = kInfinity;
  bool if_missing = true;
  double chance = 1;
};

Reach find_reach(const Tree& tree, const std::vector<int32_t>& parents, int32_t child, int32_t feature) {
  Reach reach;
  for (; parents[child] >= 0; child = parents[child]) {
    const Node& split = tree.nodes[parents[child]];
    const bool is_left = split.left == child;
    if (split.feature != feature) {
      reach.chance *= cover_share(tree, parents[child], child);
      continue;
    }
    reach.if_missing &= split.missing_left == is_left;
    if (is_left) reach.below = std::min(reach.below, split.threshold);
    if (!is_left) reach.from = std::max(reach.from, split.threshold);
  }
  return reach;
}

}  // namespace

void StepCurve::finish() {
  std::sort(steps_.begin(), steps_.end());
  size_t kept = 0;
  double total = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    total += steps_[i].second;
    const bool is_last_there = i + 1 == steps_.size() || steps_[i + 1].first != steps_[i].first;
    if (is_last_there) steps_[kept++] = {steps_[i].first, total};
  }
  steps_.resize(kept);
}

double StepCurve::operator()(double x) const {
  if (std::isnan(x)) return if_missing_;
  const auto next =
      std::partition_point(steps_.begin(), steps_.end(), [x](const auto& step) { return step.first <= x; });
  return next == steps_.begin() ? 0 : std::prev(next)->second;
}

Credit::Credit(const Schema& schema, size_t outputs, const ForEachTree& trees)
    : schema_(schema), outputs_(outputs), curves_(outputs * schema.derived.size()) {
  std::vector<StepCurve> crossings(schema.derived.size());
  trees([&](const Tree& tree) { add_tree(tree, crossings); });
  for (StepCurve& curve : curves_) curve.finish();
  for (size_t d = 0; d < crossings.size(); ++d) {
    crossings[d].finish();
    shares_.push_back(find_shares(schema, schema.derived[d], crossings[d]));
  }
}

// A row that goes from a split to one of its children changes the mean of the leaves that it can still reach. A curve
// is the sum of those changes at the feature's own splits.
void Credit::add_tree(const Tree& tree, std::vector<StepCurve>& crossings) {
  const std::vector<double> means = mean_leaf_values(tree);
  std::vector<int32_t> parents(tree.nodes.size(), -1);
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const Node& split = tree.nodes[i];
    if (split.is_leaf()) continue;
    parents[split.left] = parents[split.right] = static_cast<int32_t>(i);
    const size_t d = split.feature - schema_.size();
    if (d >= schema_.derived.size() || schema_.derived[d].references.empty() || std::isnan(split.threshold)) continue;
    crossings[d].add_step(split.threshold, split.gain);
    if (!split.missing_left) crossings[d].add_if_missing(split.gain);
    for (const int32_t child : {split.left, split.right}) {
      const Reach reach = find_reach(tree, parents, child, split.feature);
      for (size_t k = 0; k < tree.leaf_size; ++k) {
        const double change = means[child * tree.leaf_size + k] - means[i * tree.leaf_size + k];
        const double amount = tree.weight * reach.chance * change;
        StepCurve& curve = curves_[d * outputs_ + tree.output + k];
        if (reach.if_missing) curve.add_if_missing(amount);
        if (reach.from >= reach.below) continue;
        curve.add_step(reach.from, amount);
        curve.add_step(reach.below, -amount);
      }
    }
  }
}

std::vector<double> Credit::shapley_values(size_t d, Span<const double* const> inputs, size_t rows) const {
  const DerivedFeature& feature = schema_.derived[d];
  const size_t count = feature.inputs.size();
  // With up to three inputs, the Shapley weight of adding one to `others` of them.
  const auto weight = [count](size_t others) {
    return (others == 0 || others + 1 == count ? 1.0 : 0.5) / static_cast<double>(count);
  };
  std::vector<double> values(rows * outputs_ * count), means(rows * outputs_);
  for (size_t set = 0; set < size_t{1} << count; ++set) {
    const std::bitset<kMostInputs> known(set);
    const size_t references = known.count() == count ? 1 : count_references(feature);
    const size_t own_rows = known.none() ? 1 : rows;  // since they would all be the same
    std::fill(means.begin(), means.end(), 0);
    for (size_t reference = 0; reference < references; ++reference) {
      const std::vector<double> derived = derive_with_reference(schema_, feature, inputs, own_rows, known, reference);
      for (size_t k = 0; k < outputs_; ++k) {
        const StepCurve& curve = curves_[d * outputs_ + k];
        for (size_t row = 0; row < own_rows && !curve.is_flat(); ++row) means[k * rows + row] += curve(derived[row]);
      }
    }
    for (size_t i = 0; i < count; ++i) {
      const double factor =
          (known[i] ? weight(known.count() - 1) : -weight(known.count())) / static_cast<double>(references);
      for (size_t k = 0; k < outputs_; ++k) {
        double* to = &values[(i * outputs_ + k) * rows];
        for (size_t row = 0; row < rows; ++row) to[row] += factor * means[k * rows + std::min(row, own_rows - 1)];
      }
    }
  }
  return values;
}

// `values` is an array of `cells` x terms x anything.
std::vector<double> Credit::divide_by_shares(const std::vector<double>& values, size_t cells) const {
  std::vector<double> divided;
  for (const double* from = values.data(); from != values.data() + values.size(); from += cells) {
    const size_t first = divided.size();
    divided.insert(divided.end(), from, from + schema_.size() * cells);
    from += schema_.size() * cells;
    for (size_t d = 0; d < schema_.derived.size(); ++d, from += cells) {
      for (size_t i = 0; i < shares_[d].size(); ++i) {
        double* to = &divided[first + schema_.derived[d].inputs[i] * cells];
        const double parts = 1 / shares_[d][i];  // an equal share of three is then exact
        for (size_t cell = 0; cell < cells; ++cell) to[cell] += from[cell] / parts;
      }
    }
    divided.insert(divided.end(), from, from + cells);
  }
  return divided;
}

// Everything is first divided by the shares. Each input then gets its Shapley value in place of its share of their sum,
// which changes no total. Among pairs, that goes on the diagonal.
void Credit::pass_to_inputs(Context& context, DerivedBlock& block, bool pairs, std::vector<double>& values) const {
  const size_t cells = block.rows() * outputs_;
  if (pairs) values = divide_by_shares(values, cells * (schema_.size_with_derived() + 1));
  values = divide_by_shares(values, cells);
  const size_t stride = cells * (pairs ? schema_.size() + 2 : 1);
  context.parallel_blocks(block.rows(), 128, [&](size_t begin, size_t end, int) {
    const size_t rows = end - begin;
    for (size_t d = 0; d < schema_.derived.size(); ++d) {
      const DerivedFeature& feature = schema_.derived[d];
      if (feature.references.empty()) continue;
      std::vector<const double*> inputs;
      for (const int32_t input : feature.inputs) inputs.push_back(&block.column(input)[begin]);
      const std::vector<double> own = shapley_values(d, inputs, rows);
      for (size_t cell = 0; cell < rows * outputs_; ++cell) {
        double total = 0;
        for (size_t i = 0; i < inputs.size(); ++i) total += own[i * rows * outputs_ + cell];
        double* to = &values[cell / rows * block.rows() + begin + cell % rows];
        for (size_t i = 0; i < inputs.size(); ++i) {
          to[feature.inputs[i] * stride] += own[i * rows * outputs_ + cell] - shares_[d][i] * total;
        }
      }
    }
  });
}

}  // namespace histboost
