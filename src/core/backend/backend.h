#pragma once

// The whole contract between the boosting loop and a device. Every implementation gives the same bits.

#include <memory>

#include "core/data/binned_matrix.h"
#include "core/objective/objective.h"
#include "core/tree/grower.h"
#include "core/tree/split_finder.h"

namespace histboost {

// The running sums of trees for a matrix's rows.
class Margins {
 public:
  virtual ~Margins() = default;

  // Adds the trees one after another, so that each sum is rounded the same way on every back end.
  virtual void add(const BinnedForest& forest) = 0;

  // Brings the caller's array up to date.
  virtual void fetch() = 0;
};

// The training rows: their margins and gradients, and the means to grow trees on them.
class Learner : public SplitFinder {
 public:
  virtual Margins& margins() = 0;

  // For all outputs, at the present margins.
  virtual void compute_gradients(const Objective& objective) = 0;

  // Adds the tree that has just been grown to the margins.
  virtual void add(const GrownTree& grown) = 0;
};

// What a back end makes borrows its arguments and the back end itself. `margins` is rows x outputs, and holds the
// starting values.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) = 0;
  virtual std::unique_ptr<Learner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> has_missing,
                                                const RowInfo& info, Span<double> margins) = 0;
};

}  // namespace histboost
