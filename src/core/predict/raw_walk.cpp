#include "core/predict/raw_walk.h"

#include "core/base/sort.h"
#include "core/data/cuts.h"
#include "core/predict/walk.h"

namespace histboost {
namespace {

// The features that the trees split, of which there may be far fewer than the model has.
std::vector<uint32_t> find_split_features(const FlatTrees& trees, size_t features) {
  std::vector<uint8_t> is_split(2 + 2 * features);  // by feature and kind of split, after two entries for the leaves
  for (size_t run = 0; run < trees.runs(); ++run) {
    trees.for_each(run, [marks = is_split.data()](const FlatTree tree) {
      for (size_t node = 0; node < tree.size; ++node) {
        const size_t place = (size_t{1} + tree.feature[node]) & -size_t{tree.left[node] >= 0};
        marks[2 * place + tree.is_categorical(node)] = 1;
      }
    });
  }
  std::vector<uint32_t> found;
  for (uint32_t f = 0; f < features; ++f) {
    const int kinds = is_split[2 + 2 * f] + is_split[3 + 2 * f];
    if (kinds == 2) fail_for_mixed_splits();
    if (kinds == 1) found.push_back(f);
  }
  return found;
}

bool has_code(Span<const int32_t> codes, double value) {
  if (codes.empty() || !is_category_code(value)) return false;
  const auto code = static_cast<int32_t>(value);
  return codes[find_last_not_above(codes, code)] == code;
}

// A block of rows, with a dense copy of some features' values.
class WalkedBlock {
 public:
  WalkedBlock(const Window& window, Span<const uint32_t> features)
      : rows_(window.rows()), columns_(window.batch().features.size() + 1) {
    // An odd number of cache lines, so that the columns do not contend for a place in the cache.
    const size_t gap = kWalksAtOnce * (divide_up(rows_, kWalksAtOnce) | 1);
    values_.resize(gap * (features.size() + 1));
    double* column = values_.data();
    columns_[0] = column;
    for (const uint32_t feature : features) {
      columns_[1 + feature] = column += gap;
      copy_feature(window, feature, column);
    }
    has_missing_ = std::any_of(values_.begin(), values_.end(), [](double value) { return std::isnan(value); });
  }

  // `margins` are those of the block's first row, and outputs lie `stride` apart.
  void add(const FlatTree tree, bool has_sets, double* margins, size_t stride) const {
    const auto is_above = [&](size_t node, double value) { return value >= tree.threshold[node]; };
    const auto is_right = [&](size_t node, double value) {
      const int is_missing = std::isnan(value), missing_right = tree.missing_left[node] == 0;
      return (int{is_above(node, value)} | (is_missing & missing_right)) != 0;
    };
    if (!has_sets) return has_missing_ ? walk(tree, margins, stride, is_right) : walk(tree, margins, stride, is_above);
    walk(tree, margins, stride, [&](size_t node, double value) {
      if (!tree.is_categorical(node)) return is_right(node, value);
      return has_code(tree.categories(node), value) == (tree.missing_left[node] != 0);
    });
  }

 private:
  // As in walk_to_leaves(), several rows walk together, and one that has ended goes on to no effect.
  template <class GoesRight>
  void walk(const FlatTree& tree, double* margins, size_t stride, const GoesRight& goes_right) const {
    const double* const* const columns = columns_.data();
    for (size_t first = 0; first < rows_; first += kWalksAtOnce) {
      std::array<uint32_t, kWalksAtOnce> at{};
      for (int32_t all_leaves = tree.left[0]; all_leaves >= 0;) {
        HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) {
          const uint32_t node = at[i], left = tree.left[node], is_split = ~static_cast<uint32_t>(tree.left[node] >> 31);
          const double value = columns[(1U + tree.feature[node]) & is_split][first + i];
          const uint32_t child = left ^ ((left ^ tree.right[node]) & -uint32_t{goes_right(node, value)});
          at[i] = std::max(node, child & is_split);
        }
        all_leaves = -1;
        HB_UNROLL for (const uint32_t node : at) all_leaves &= tree.left[node];
      }
      for (size_t k = 0; k < tree.leaf_size; ++k) {
        double* const own = margins + (tree.output + k) * stride + first;
        HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) {
          if (first + i < rows_) own[i] += tree.value(at[i], k);
        }
      }
    }
  }

  size_t rows_;
  std::vector<const double*> columns_;  // by feature, after one for the leaves to read
  std::vector<double> values_;
  bool has_missing_;
};

}  // namespace

bool is_quicker_to_walk(const Forest& forest, size_t first, size_t end, const Batch& batch) {
  // Compiling a node takes about as long as this many steps of a walk, or as copying this many values.
  constexpr size_t kStepsForNode = 16;
  const size_t nodes = forest.first_node(end) - forest.first_node(first);
  size_t steps = std::min(batch.features.size(), nodes / 2);  // for each row
  for (size_t t = first; t < end; ++t) steps += 64 - __builtin_clzll(forest.arrays().size[t]);
  return batch.table.rows * steps <= kStepsForNode * nodes;
}

void walk_raw_rows(Context& context, const FlatTrees& trees, const Batch& batch, Span<double> margins) {
  const size_t rows = batch.table.rows;
  const bool has_sets = trees.has_sets();
  // Finding the features takes longer than copying them all, if the table is small. Sets need it for its check.
  std::vector<uint32_t> features(batch.features.size());
  std::iota(features.begin(), features.end(), 0);
  if (has_sets || (rows + 16) * features.size() > trees.nodes()) features = find_split_features(trees, features.size());
  // Each block fetches every tree anew, so blocks are as long as they can be while their values stay in the cache.
  constexpr size_t kMostValues = 65536;
  const size_t blocks = round_up(rows * features.size() / kMostValues + 1, trees.runs());
  context.parallel_blocks(rows, round_up(divide_up(rows, blocks), kWalksAtOnce), [&](size_t begin, size_t end, int) {
    const WalkedBlock block(Window(batch, begin, end), features);
    size_t done = 0;
    for (size_t run = 0; run < trees.runs(); ++run) {
      trees.for_each(run, [&](const FlatTree& tree) {
        if (++done % 64 == 0) context.checkpoint();
        block.add(tree, has_sets, &margins[begin], rows);
      });
    }
  });
}

}  // namespace histboost
