#pragma once

// The interface between the boosting loop and a device. Every implementation gives the same bits.

#include "core/data/binned_matrix.h"
#include "core/metric/metric.h"
#include "core/tree/grower.h"

namespace histboost {

// A dataset's labels and weights beside its margins on a device, so that only results come back each round.
class DeviceRows : public DeviceScorer {
 public:
  // For each node of a forest of one tree, residual_quantile() of an output's residuals in it, without weights; or NaN
  // if it has none. Only the rows in the `sample` count, and of those only the ones with any weight.
  virtual std::vector<double> leaf_quantiles(const BinnedForest& tree, size_t output, const RowSample& sample,
                                             double alpha) = 0;
};

// The raw predictions for a matrix's rows, kept up to date as trees are added.
class Margins {
 public:
  virtual ~Margins() = default;

  // Adds the trees one after another, so that each sum is rounded the same way on every back end.
  virtual void add(const BinnedForest& forest) = 0;

  // The leaf that each row reaches in a forest of one tree.
  virtual void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) = 0;

  // Copy `count` margins from `first` on: fetch() from the device to the caller's array, and send() back.
  // Margins that are kept in that array need neither.
  virtual void fetch(size_t /*first*/, size_t /*count*/) {}
  virtual void send(size_t /*first*/, size_t /*count*/) {}

  // Null unless the margins are on a device. Every call must bring the same rows.
  virtual DeviceRows* with_labels(const RowInfo& /*info*/) { return nullptr; }
};

// What is to be learnt from a matrix's rows. Several models may take turns with one learner, as the folds of a
// cross-validation do. To the learner, they differ only in their weights and margins.
struct TrainingTask {
  std::vector<RowInfo> infos;  // one a model
  Span<double> margins;        // rows x outputs x models
  size_t outputs;
  size_t leaf_size;  // the outputs that one tree adds to: one, or all

  size_t rows() const { return infos.front().rows; }
  size_t cells() const { return rows() * outputs; }  // of one model
  Span<double> margins_of(size_t model) const { return margins.subspan(model * cells(), cells()); }
};

// What is known of a tree before its gradients are: the arguments of Grower::grow().
struct TreePlan {
  const TreeParams& params;
  size_t output;
  RowSample sample;
  Random random;
};

// The training rows: their margins and gradients, and the means to grow trees on them.
class Learner : public SplitFinder {
 public:
  virtual Margins& margins() = 0;

  // Of a pointwise objective, for all of a model's outputs, at their present margins.
  virtual void compute_gradients(const Objective& objective, size_t model) = 0;

  // The same for ranking, unless it returns false and leaves them to the host.
  virtual bool compute_ranking_gradients(const LambdaRank& /*loss*/) { return false; }

  // Does sample_by_gradient() to its own gradients for a tree, if it can.
  virtual bool can_sample_by_gradient() const { return false; }
  virtual void sample_by_gradient(size_t /*output*/, double /*fraction*/, Random /*tree*/) {}

  // Takes the gradients of some outputs from the host instead.
  virtual void set_gradients(size_t first_output, Span<const Gradient> gradients) = 0;

  // The same for all the outputs. It may read them where they are, until it is given others.
  virtual void borrow_gradients(Span<const Gradient> gradients) { set_gradients(0, gradients); }

  // May come after the gradients, if each output's tree is to learn from all the rows, and from this share of the
  // columns. A back end may then work on all their roots at once. That holds until it is given other gradients.
  virtual void expect_roots(double /*share*/) {}
  // For a fork that has borrowed the same gradients as this `original`.
  virtual void borrow_roots(const Learner& /*original*/) {}

  // These two come before the grower's requests for a tree, and let a device work ahead of them. It may begin the tree
  // from the gradients that it has. If the tree is to stay as it is grown, take_tree() is given its column among all
  // the models' margins, and returns whether the device adds it to that by itself. If so, the next tree can be begun at
  // once.
  virtual void begin_tree(const TreePlan& /*plan*/) {}
  virtual bool take_tree(std::optional<size_t> /*column*/) { return false; }

  // Adds the tree that has just been grown to the margins.
  virtual void add(const GrownTree& grown) = 0;

  // Another learner of the same rows and margins, which other threads can use at the same time. It borrows this one.
  virtual bool can_fork() const { return false; }
  virtual std::unique_ptr<Learner> fork(Context& /*context*/) const { return nullptr; }
};

// Receives one column's histogram (a sum for each bin, from the missing bin on) for the `index`th of some nodes and one
// output. It ignores a sparse column's default bin. Threads may call it concurrently.
using BinSink = std::function<void(size_t index, size_t output, const Column& column, const FixedPair* bins)>;

// A histogram learner. For distributed training, it can also run the stages of an expansion one by one.
class BinLearner : public Learner {
 public:
  // Partitions the rows, without building histograms or searching.
  virtual void partition_rows(const Expansion& expansion, Span<const uint32_t> sets) = 0;

  virtual size_t count_rows(int32_t node) = 0;

  // Builds and exports the nodes' histograms, at least for the tree's features. It may overwrite any that were kept.
  virtual void sum_bins(Span<const int32_t> nodes, const BinSink& sink) = 0;
};

// A device. What it makes borrows its arguments and the device. Margins are rows x outputs, and come initialised.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) = 0;
  virtual std::unique_ptr<BinLearner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> has_missing,
                                                   const TrainingTask& task) = 0;
};

}  // namespace histboost
