#include <algorithm>
#include <numeric>

#include "core/additive/tables.h"
#include "core/base/math.h"

namespace histboost {
namespace {

// A rectangle of a table's cells: for each axis, from `begin` up to `end`.
struct CellBlock {
  std::array<size_t, 2> begin, end;

  size_t length(size_t axis) const { return end[axis] - begin[axis]; }
};

// Halves a table again and again, until each block has one value. The missing cell is the first, so it is always on
// the left.
class TableSplitter {
 public:
  TableSplitter(const Axis& first, const Axis& second, Span<const double> values, Span<const double> weights)
      : axes_{first, second},
        rows_(first.values.size() + 1),
        values_(values),
        weights_(weights),
        least_cover_(1e-12 * std::accumulate(weights.begin(), weights.end(), 0.0)) {}

  Tree grow() {
    std::vector<CellBlock> blocks{{{0, 0}, {rows_, values_.size() / rows_}}};
    Tree tree;
    for (size_t index = 0; index < blocks.size(); ++index) {
      const CellBlock block = blocks[index];
      Node& node = tree.nodes.emplace_back();
      tree.values.push_back(values_[block.begin[1] * rows_ + block.begin[0]]);
      const std::array<size_t, 2> lengths{varying_length(block, 0), varying_length(block, 1)};
      if (lengths[0] + lengths[1] == 0) {
        node.cover = cover_of(block);
        continue;
      }
      const size_t axis = lengths[0] >= lengths[1] ? 0 : 1;
      const size_t middle = block.begin[axis] + block.length(axis) / 2;
      describe_split(axes_[axis], middle, block.end[axis], node);
      node.left = static_cast<int32_t>(blocks.size());
      node.right = node.left + 1;
      blocks.emplace_back(block).end[axis] = middle;
      blocks.emplace_back(block).begin[axis] = middle;
    }
    for (size_t index = blocks.size(); index-- > 0;) add_up_children(tree, index);
    return tree;
  }

 private:
  // Zero if the block's values do not change along the axis.
  size_t varying_length(const CellBlock& block, size_t axis) const {
    for (size_t j = block.begin[1]; j < block.end[1]; ++j) {
      for (size_t i = block.begin[0]; i < block.end[0]; ++i) {
        const size_t start = axis == 0 ? j * rows_ + block.begin[0] : block.begin[1] * rows_ + i;
        if (values_[j * rows_ + i] != values_[start]) return block.length(axis);
      }
    }
    return 0;
  }

  // SHAP values divide by covers, so none may be zero.
  double cover_of(const CellBlock& block) const {
    double cover = 0;
    for (size_t j = block.begin[1]; j < block.end[1]; ++j) {
      for (size_t i = block.begin[0]; i < block.end[0]; ++i) cover += weights_[j * rows_ + i];
    }
    return std::max(cover, least_cover_);
  }

  // The cells from `middle` up to `end` go right.
  static void describe_split(const Axis& axis, size_t middle, size_t end, Node& node) {
    node.feature = axis.feature;
    node.missing_left = true;
    node.categorical = axis.categorical;
    if (!axis.categorical) {
      node.threshold = middle == 1 ? -kInfinity : axis.values[middle - 1];
      return;
    }
    for (size_t cell = middle; cell < end; ++cell)
      node.categories.push_back(static_cast<int32_t>(axis.values[cell - 1]));
    std::sort(node.categories.begin(), node.categories.end());
  }

  static void add_up_children(Tree& tree, size_t index) {
    Node& node = tree.nodes[index];
    if (node.is_leaf()) return;
    const double left = tree.nodes[node.left].cover;
    const double right = tree.nodes[node.right].cover;
    const double step = tree.value(node.right) - tree.value(node.left);
    node.cover = left + right;
    node.gain = step * step * left * right / node.cover;
    tree.value(index) = tree.value(node.left) + step * right / node.cover;
  }

  std::array<Axis, 2> axes_;
  size_t rows_;
  Span<const double> values_;
  Span<const double> weights_;
  double least_cover_;
};

}  // namespace

Tree tree_of_table(const Axis& first, const Axis& second, Span<const double> values, Span<const double> weights) {
  return TableSplitter(first, second, values, weights).grow();
}

}  // namespace histboost
