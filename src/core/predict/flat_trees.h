#pragma once

// A forest's trees where they lie in its arrays. Reading them so is several times quicker than making a Tree of each.

#include <numeric>

#include "core/base/context.h"
#include "core/model/forest.h"

namespace histboost {

// Each array is by node, as in Forest::Arrays. Only `left` and the values can be relied on at a leaf.
struct FlatTree {
  size_t size;
  int32_t output;
  size_t leaf_size;
  double weight;
  const int32_t *left, *right, *feature, *missing_left, *category_count;
  const double *threshold, *values;
  const int32_t* const* codes;  // where each node's categories start

  bool is_categorical(size_t node) const { return category_count[node] >= 0; }
  Span<const int32_t> categories(size_t node) const {
    return category_count[node] > 0 ? Span<const int32_t>(codes[node], category_count[node]) : Span<const int32_t>();
  }
  double value(size_t node, size_t k) const { return weight * values[node * leaf_size + k]; }
};

// Consecutive trees of a forest, which have been checked and are divided into runs for threads to share. It borrows the
// forest's arrays.
class FlatTrees {
 public:
  FlatTrees(Context& context, const Forest& forest, size_t first, size_t end)
      : nodes_(forest.first_node(end) - forest.first_node(first)), leaf_size_(forest.leaf_size()) {
    constexpr size_t kNodesForThread = 16384;
    runs_.resize(std::min<size_t>(context.threads(), nodes_ / kNodesForThread + 1));
    for (size_t run = 0; run <= runs_.size(); ++run) starts_.push_back((end - first) * run / runs_.size());
    context.parallel_for(runs_.size(), [&](size_t run, int) {
      std::vector<int32_t> trees(starts_[run + 1] - starts_[run]);
      std::iota(trees.begin(), trees.end(), static_cast<int32_t>(first + starts_[run]));
      runs_[run] = forest.slice(trees);
    });
  }

  size_t size() const { return starts_.back(); }
  size_t nodes() const { return nodes_; }
  size_t leaf_size() const { return leaf_size_; }
  size_t runs() const { return runs_.size(); }
  size_t first_tree(size_t run) const { return starts_[run]; }  // runs() gives their end

  bool has_sets() const {
    return std::any_of(runs_.begin(), runs_.end(),
                       [](const Forest& run) { return histboost::has_sets(run.arrays().category_count.view()); });
  }

  // Calls visit(tree) for each of a run's trees, in order.
  template <class Visit>
  void for_each(size_t run, const Visit& visit) const {
    const Forest::Arrays& at = runs_[run].arrays();
    const int32_t* next_code = at.categories.view().data();
    std::vector<const int32_t*> codes;
    for (size_t t = 0; t < at.size.size(); ++t) {
      const size_t first = runs_[run].first_node(t), size = at.size[t];
      const int32_t* counts = &at.category_count[first];
      codes.resize(at.categories.size() > 0 ? size : 0);
      for (size_t i = 0; i < codes.size(); next_code += std::max(counts[i++], 0)) codes[i] = next_code;
      visit(FlatTree{size, at.output[t], leaf_size_, at.weight[t], &at.left[first], &at.right[first],
                     &at.feature[first], &at.missing_left[first], counts, &at.threshold[first],
                     &at.value[first * leaf_size_], codes.data()});
    }
  }

 private:
  size_t nodes_;
  size_t leaf_size_;
  std::vector<Forest> runs_;
  std::vector<size_t> starts_;
};

}  // namespace histboost
