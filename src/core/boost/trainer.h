#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "core/base/buffer.h"
#include "core/boost/device.h"
#include "core/data/sorted_columns.h"
#include "core/distributed/column_share.h"
#include "core/predict/bin_tree.h"

namespace histboost {

// Grows trees, and keeps the margins of some sets of rows. The caller drives it a round at a time, and keeps the trees.
// Set 0 is the training rows.
class Trainer {
 public:
  // Ranks may share every set's `columns`, or else its rows, as the lesson's infos say. They then make each call
  // together.
  Trainer(Context& context, Placement placement, const Objective& objective, BinnedMatrix matrix, TrainingTask lesson,
          Group columns = {});

  // For the exact method, which follows no other sets.
  Trainer(Context& context, const Objective& objective, SortedColumns columns, TrainingTask lesson);

  // Takes on another set. Its margins are laid out as the training rows' are.
  void follow(BinnedMatrix matrix, Span<double> margins);

  // Goes on with the same rows of every set, binned anew.
  void rebin(std::vector<BinnedMatrix> matrices);

  // Starts one model's round, at its present margins. A custom objective brings its gradients, as rows x outputs.
  void start_round(size_t model, Random random, Span<const double> g, Span<const double> h);

  // Each training row's hessians in this round, summed and scaled to a whole number from 1 to about 2^20.
  void cut_weights(Span<double> out);

  // Grows the round's trees: `num_parallel_tree` for the first output, then for the second, and so on.
  // They are given this weight, and added to the training margins.
  std::vector<Tree> grow(const TreeParams& params, double weight);

  // The round's gradients, on the host.
  Span<const Gradient> gradients();

  // Adds a forest on the set's bins to a model's margins.
  void add(size_t set, size_t model, BinnedForest forest);

  // Brings a model's part of the set's array up to date, and takes up what the caller has written there.
  Span<double> fetch(size_t set, size_t model);
  void send(size_t set, size_t model);

  const TrainingTask& lesson() const { return lesson_; }
  const Cuts& cuts(size_t set) const;
  Objective& objective(size_t model) { return objectives_.at(model); }

 private:
  struct Set {
    BinnedMatrix matrix;
    Span<double> values;
    std::unique_ptr<Margins> margins;                 // null for the training rows, whose margins the learner has
    std::optional<distributed::ColumnShare> share{};  // if ranks share the columns
  };

  Set& add_set(BinnedMatrix matrix, Span<double> values);
  void make_learner();
  const RowShare& row_share() const { return lesson_.infos.front().share; }
  RowSample sample_rows(const TreeParams& params, size_t output, Random random);
  void refit(GrownTree& grown, const RowSample& sample, Span<const double> margins, double eta);
  Margins& margins_of(size_t set) { return set == 0 ? learner_->margins() : *sets_.at(set).margins; }
  size_t cells_of(size_t set) const { return sets_.at(set).values.size() / lesson_.infos.size(); }

  Context& context_;
  TrainingTask lesson_;
  Group columns_;
  std::vector<Objective> objectives_;  // one a model
  std::vector<bool> has_idle_rows_;
  std::optional<SortedColumns> sorted_;
  std::unique_ptr<Backend> backend_;
  std::deque<Set> sets_;
  std::vector<uint8_t> has_missing_;
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<Grower> grower_;

  // The round in hand.
  size_t model_ = 0;
  Random random_;
  Buffer<Gradient> gradients_;
  bool has_gradients_ = false;
  std::vector<Gradient> sampled_;  // the last tree's, if it sampled by gradient
};

}  // namespace histboost
