#pragma once

#include <vector>

#include "core/base/communicator.h"
#include "core/data/binned_matrix.h"
#include "core/tree/split_finder.h"

namespace histboost::distributed {

// One rank's columns of a matrix, among the others'. Features are numbered through the ranks in order.
class ColumnShare {
 public:
  // All the ranks must make theirs together.
  ColumnShare(Context& context, Communicator ranks, const BinnedMatrix& matrix);

  Communicator ranks() const { return ranks_; }
  size_t rows() const { return matrix_.rows(); }
  size_t first_feature() const { return firsts_[ranks_.rank()]; }
  size_t features() const { return matrix_.cuts().size(); }
  const Cuts& all_cuts() const { return all_cuts_; }

  // `nodes` has each row's node. Moves the rows of the split ones on to their children, and notes their `sides`. The
  // rank that has a split's feature tells the others, in a bit a row.
  void partition_rows(Span<const RowPartition> partitions, Span<const uint32_t> sets, Span<int32_t> nodes,
                      Span<uint8_t> sides) const;

  // The node of the forest that each row ends at, from `root`. It takes an exchange a level.
  void find_leaves(const BinnedForest& forest, int32_t root, Span<int32_t> leaves) const;

 private:
  size_t owner_of(int32_t feature) const;

  Context& context_;
  Communicator ranks_;
  const BinnedMatrix& matrix_;
  std::vector<size_t> firsts_;  // by rank
  Cuts all_cuts_;
};

}  // namespace histboost::distributed
