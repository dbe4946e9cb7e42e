#include "core/additive/tables.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/error.h"

namespace histboost {
namespace {

bool value_goes_left(const Node& node, double value) {
  if (std::isnan(value)) return node.missing_left;
  if (!node.categorical) return value < node.threshold;
  return std::binary_search(node.categories.begin(), node.categories.end(), value) != node.missing_left;
}

// Sends cells down trees as others send rows. Each split divides a list of its column's cells, and a leaf adds to all
// the combinations of those that reach it.
class Tabulator {
 public:
  Tabulator(size_t outputs, Span<const CellFeature> features, size_t columns, Span<const ColumnPair> pairs)
      : features_(features), pairs_(pairs), orders_(columns) {
    for (size_t column = 0; column < columns; ++column) {
      orders_[column].resize(features[column].values.size());
      std::iota(orders_[column].begin(), orders_[column].end(), 0);
      tables.emplace_back(cells(column) * outputs);
    }
    for (const ColumnPair& pair : pairs) tables.emplace_back(cells(pair[0]) * cells(pair[1]) * outputs);
  }

  void add(const Tree& tree) { descend(tree, 0, {}); }

  std::vector<std::vector<double>> tables;

 private:
  struct Reach {
    int32_t column = -1;  // none
    Span<int32_t> cells{};
  };
  using Path = std::array<Reach, 2>;

  size_t cells(size_t column) const { return orders_.at(column).size(); }

  void descend(const Tree& tree, int32_t index, Path path) {
    const Node& node = tree.nodes[index];
    if (node.is_leaf()) return add_leaf(tree, index, path);
    const CellFeature& feature = features_[node.feature];
    Reach& reach = path[path[0].column < 0 || path[0].column == feature.column ? 0 : 1];
    if (reach.column < 0) reach = {feature.column, orders_.at(feature.column)};
    if (reach.column != feature.column) fail("A tree of an additive model joins three columns.");
    const Span<int32_t> all = reach.cells;
    const auto is_left = [&](int32_t cell) { return value_goes_left(node, feature.values[cell]); };
    const size_t lefts = std::partition(all.begin(), all.end(), is_left) - all.begin();
    reach.cells = all.subspan(0, lefts);
    descend(tree, node.left, path);
    reach.cells = all.subspan(lefts, all.size() - lefts);
    descend(tree, node.right, path);
  }

  void add_leaf(const Tree& tree, int32_t index, Path path) {
    int32_t only_cell = 0;
    if (path[0].column < 0) path[0] = {0, orders_[0]};  // a tree with no split adds a constant
    const bool is_pair = path[1].column >= 0;
    if (is_pair && place_of({path[0].column, path[1].column}) == pairs_.size()) std::swap(path[0], path[1]);
    if (!is_pair) path[1].cells = {&only_cell, 1};
    std::vector<double>& table = tables[is_pair ? table_of({path[0].column, path[1].column}) : path[0].column];
    const size_t rows = cells(path[0].column);
    const size_t size = rows * (is_pair ? cells(path[1].column) : 1);
    for (size_t k = 0; k < tree.leaf_size; ++k) {
      const double value = tree.weight * tree.value(index, k);
      for (const int32_t j : path[1].cells) {
        double* line = &table[(tree.output + k) * size + j * rows];
        for (const int32_t i : path[0].cells) line[i] += value;
      }
    }
  }

  size_t place_of(ColumnPair pair) const { return std::find(pairs_.begin(), pairs_.end(), pair) - pairs_.begin(); }

  size_t table_of(ColumnPair pair) const {
    const size_t place = place_of(pair);
    if (place == pairs_.size()) fail("A tree of an additive model joins columns that are not a pair.");
    return orders_.size() + place;
  }

  Span<const CellFeature> features_;
  Span<const ColumnPair> pairs_;
  std::vector<std::vector<int32_t>> orders_;  // each column's cells, as the last splits left them
};

}  // namespace

std::vector<std::vector<double>> tabulate(const Forest& forest, size_t outputs, Span<const CellFeature> features,
                                          size_t columns, Span<const ColumnPair> pairs) {
  Tabulator tabulator(outputs, features, columns, pairs);
  forest.for_each(0, forest.size(), [&](const Tree& tree) { tabulator.add(tree); });
  return std::move(tabulator.tables);
}

MainEffects fit_main_effects(Span<const double> sums, Span<const double> weights, size_t first_cells, int most_sweeps) {
  const size_t rows = first_cells;
  const size_t columns = weights.size() / rows;
  MainEffects effects{std::vector<double>(rows), std::vector<double>(columns)};
  MainEffects totals = effects;
  MainEffects masses = effects;
  for (size_t j = 0; j < columns; ++j) {
    for (size_t i = 0; i < rows; ++i) {
      totals.first[i] += sums[j * rows + i];
      totals.second[j] += sums[j * rows + i];
      masses.first[i] += weights[j * rows + i];
      masses.second[j] += weights[j * rows + i];
    }
  }
  std::vector<double> rests = totals.first;  // less what the second effects explain
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    double change = 0;
    double size = 0;
    for (size_t i = 0; i < rows; ++i) {
      const double effect = masses.first[i] > 0 ? rests[i] / masses.first[i] : 0;
      change = std::max(change, std::fabs(effect - effects.first[i]));
      size = std::max(size, std::fabs(effect));
      effects.first[i] = effect;
    }
    rests = totals.first;
    for (size_t j = 0; j < columns; ++j) {
      const double* line = &weights[j * rows];
      const double explained = std::inner_product(line, line + rows, effects.first.begin(), 0.0);
      effects.second[j] = masses.second[j] > 0 ? (totals.second[j] - explained) / masses.second[j] : 0;
      for (size_t i = 0; i < rows; ++i) rests[i] -= line[i] * effects.second[j];
    }
    if (sweep > 0 && change <= 1e-12 * size) break;
  }
  return effects;
}

}  // namespace histboost
