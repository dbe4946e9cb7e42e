#pragma once

#include "core/additive/tables.h"
#include "core/base/context.h"

namespace histboost {

// The most cells that a column may have when pairs are ranked, besides the missing one.
constexpr size_t kPairCells = 16;

struct PairSearch {
  std::vector<Span<const int32_t>> columns;  // each row's cell; neighbouring cells should be alike
  Span<const ColumnPair> candidates;
  Span<const double> gradients, hessians;  // rows x outputs, weighted, under a model of the main effects
  Span<const int32_t> units;               // for each row, a number below `rows` that any others of its group share
  Span<const int32_t> train, test;
  size_t most;
};

// The test rows' `agreement` is how fast their loss falls as the pair's table is added. If the table is only noise, its
// mean is zero and it has this `variance`.
struct RankedPair {
  size_t candidate;
  double agreement;
  double variance;
};

// Forward selection on the training rows. Each step takes the candidate whose table would lower the loss most, and
// takes that table out of the gradients. So two columns that nearly agree are not both paired with a third for the same
// reason.
std::vector<RankedPair> rank_pairs(Context& context, const PairSearch& search);

}  // namespace histboost
