#pragma once

// A device's means to train many models at once. All their trees of a round share its launches, and round follows round
// with no word from the host: the device works out gradients, draws rows and features, applies the NodeRules, and adds
// the trees to the margins. The models have the same bits as a Grower would give them.

#include "core/data/binned_matrix.h"
#include "core/metric/metric.h"
#include "core/tree/node_rules.h"
#include "core/tree/tree.h"

namespace histboost {

// A model of a batch, which borrows all of this. They all have the same rows, labels, outputs, objective and
// number of parallel trees.
struct BatchModel {
  const BinnedMatrix* bins;
  // A pointwise one, whose leaves need no refit. If it is null, the batch is *assisted*: the host keeps the margins and
  // gives it the gradients for one round at a time, and it gives back the trees and each row's leaves. Any
  // sampling by gradient has then been done, and has left the other rows with zeros.
  const Objective* objective;
  const RowInfo* info;
  const TreeParams* params;  // which may change between calls
  Span<const double> start;  // its margins, rows x outputs
  bool has_idle_rows;
  bool keeps_trees;
};

// A model's part in one call.
struct BatchTurn {
  size_t model;
  size_t rounds;
  Random random;  // the model's
  size_t first_round;
};

// A model's margins, as they were some rounds before its latest.
struct Moment {
  size_t model;
  size_t rounds_ago = 0;
};

// A request for the weighted sum of a loss over some rows.
struct LossSum {
  Moment margins;
  Span<const int32_t> rows;  // none for all
  MeanLoss mean;
  Link link;
};

// A node of a tree that a batch has grown.
struct BatchNode {
  Candidate split;
  const uint32_t* right_bins;  // of a categorical split
  int32_t left;                // negative at a leaf; the right child follows it
  double gain;
  double cover;
  double value;
};

class BatchLearner {
 public:
  virtual ~BatchLearner() = default;

  // The most rounds for one call of boost(), or 0 if the models' present parameters are beyond the batch.
  virtual size_t most_rounds() const = 0;
  virtual void boost(Span<const BatchTurn> turns) = 0;

  // After boost(), the root of a tree of a model that keeps them. Its trees count from the call's first.
  virtual int32_t root(size_t model, size_t tree) const = 0;
  virtual BatchNode node(int32_t id) const = 0;

  // In an assisted batch, a model's gradients for the next call, and the leaves of the last. Both are rows x outputs.
  virtual Span<Gradient> gradients(size_t model) = 0;
  virtual Span<const int32_t> leaves(size_t model) const = 0;

  // These can look back over the rounds of the last call. `weights` are the rows' own, without a fold's.
  virtual std::vector<double> sum_losses(Span<const LossSum> sums, Span<const double> weights) = 0;
  virtual void fetch(Moment moment, Span<double> margins) = 0;
  virtual void keep(Span<const Moment> moments) = 0;

  // The margins that were last kept.
  virtual void fetch_kept(size_t model, Span<double> margins) = 0;
};

}  // namespace histboost
