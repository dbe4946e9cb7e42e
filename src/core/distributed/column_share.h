#pragma once

#include "core/data/binned_matrix.h"
#include "core/tree/split_finder.h"

namespace histboost::distributed {

// One rank's columns of a matrix, among the others'. Features are numbered through the ranks in order.
class ColumnShare {
 public:
  // All the ranks must make theirs together.
  ColumnShare(Context& context, const BinnedMatrix& matrix)
      : context_(context), ranks_(context.across_columns()), matrix_(matrix) {
    Message own;
    for (const FeatureCuts& cuts : matrix.cuts()) own.put(cuts.categorical(), cuts.values());
    for (const Bytes part : ranks_.gather("sharing cuts", own.bytes())) {
      firsts_.push_back(all_cuts_.size());
      for (MessageReader theirs(part); !theirs.is_done();) {
        bool categorical = false;
        std::vector<double> values;
        theirs.take(categorical, values);
        all_cuts_.emplace_back(categorical, std::move(values), std::nullopt);
      }
    }
  }

  Communicator ranks() const { return ranks_; }
  size_t rows() const { return matrix_.rows(); }
  size_t first_feature() const { return firsts_[ranks_.rank()]; }
  size_t features() const { return matrix_.cuts().size(); }
  const Cuts& all_cuts() const { return all_cuts_; }

  // `nodes` has each row's node. Moves the rows of the split ones on to their children, and notes their `sides`. The
  // rank that has a split's feature tells the others, in a bit a row.
  void partition_rows(Span<const RowPartition> partitions, Span<const uint32_t> sets, Span<int32_t> nodes,
                      Span<uint8_t> sides) const {
    struct NodeSplit {
      const RowPartition* partition = nullptr;
      size_t owner = SIZE_MAX;
    };
    // By node. Children are numbered after all others.
    std::vector<NodeSplit> splits(partitions[partitions.size() - 1].left);
    for (const RowPartition& partition : partitions)
      splits[partition.node] = {&partition, owner_of(partition.rule.feature)};
    const auto split_of = [&](size_t row) {
      return static_cast<size_t>(nodes[row]) < splits.size() ? splits[nodes[row]] : NodeSplit();
    };

    context_.parallel_for(matrix_.pages.size(), [&](size_t p, int) {
      const PageLease page(matrix_, p);
      for (size_t i = 0, row = page->first_row(); i < page->rows(); ++i, ++row) {
        const NodeSplit split = split_of(row);
        if (split.partition == nullptr || split.owner != ranks_.rank()) continue;
        const Rule& rule = split.partition->rule;
        const Column& column = matrix_.layout().column_of(rule.feature - first_feature());
        sides[row] = rule.goes_right(page->bin(column, i), sets.data());
      }
    });

    // Every rank knows which rank owns each row's split, so each sends bits for its own rows alone.
    std::vector<uint32_t> bits(bit_words(rows()));
    uint32_t count = 0;
    for (size_t row = 0; row < rows(); ++row) {
      if (split_of(row).owner != ranks_.rank()) continue;
      bits[count / 32] |= uint32_t{sides[row]} << (count % 32);
      ++count;
    }
    const std::vector<Bytes> parts =
        ranks_.gather("dividing rows", as_bytes<uint32_t>({bits.data(), bit_words(count)}));
    std::vector<uint32_t> read(ranks_.size());
    for (size_t row = 0; row < rows(); ++row) {
      const NodeSplit split = split_of(row);
      if (split.partition == nullptr) continue;
      sides[row] = has_bit(from_bytes<uint32_t>(parts[split.owner]).data(), read[split.owner]++);
      nodes[row] = split.partition->left + sides[row];
    }
  }

  // The node of the forest that each row ends at, from `root`. It takes an exchange a level.
  void find_leaves(const BinnedForest& forest, int32_t root, Span<int32_t> leaves) const {
    std::fill(leaves.begin(), leaves.end(), 0);
    const Buffer<uint8_t> sides(rows());
    std::vector<int32_t> reached{root};  // the rows hold indices into this list
    for (size_t next = 0;;) {
      std::vector<RowPartition> level;
      for (const size_t end = reached.size(); next < end; ++next) {
        const BinnedNode& node = forest.nodes[reached[next]];
        if (node.is_leaf()) continue;
        level.push_back({static_cast<int32_t>(next), static_cast<int32_t>(reached.size()), node.rule});
        reached.insert(reached.end(), {node.left, node.right});
      }
      if (level.empty()) break;
      partition_rows(level, forest.sets, leaves, sides);
    }
    for (int32_t& leaf : leaves) leaf = reached[leaf];
  }

 private:
  size_t owner_of(int32_t feature) const {
    return std::upper_bound(firsts_.begin(), firsts_.end(), static_cast<size_t>(feature)) - firsts_.begin() - 1;
  }

  Context& context_;
  Communicator ranks_;
  const BinnedMatrix& matrix_;
  std::vector<size_t> firsts_;  // by rank
  Cuts all_cuts_;
};

}  // namespace histboost::distributed
