#pragma once

#include "core/boost/booster.h"
#include "core/boost/margin_cache.h"
#include "core/exact/exact.h"
#include "core/tree/grower.h"

namespace histboost {

// gbtree: each round grows trees on the gradients, or with process_type = "update", revises those of an earlier model.
//
// The grower decides each tree's shape. It asks a learner, which is a back end's view of the training rows, for their
// gradients' sums and best splits. If a round has several trees, for classes or for a random forest, a *crew* of forked
// boosters may grow them side by side, each with its share of the threads.
class TreeBooster : public Booster {
 public:
  // With an `original`, it is a fork of that one.
  TreeBooster(Context& context, Cohort& cohort, const TreeBooster* original = nullptr);

  Span<const double> margins(size_t set, size_t trainee) override { return cache(set).fetch(trainee); }
  bool can_fork() const override;
  std::unique_ptr<Booster> fork(Context& context) const override {
    return std::make_unique<TreeBooster>(context, cohort_, this);
  }

 protected:
  void boost() override;
  // Grows the round's trees, gives them this weight, adds them to every dataset's margins, and returns them.
  std::vector<Tree> grow_round(double weight);
  // Whether later rounds read the trees, so that they must be kept.
  virtual bool reads_earlier_trees() const { return cohort_.revised.has_value(); }

  MarginCache& cache(size_t set) { return caches_.at(set); }

 private:
  struct CrewMember {
    CrewMember(Context& whole, size_t threads, const TreeBooster& original)
        : context(whole, threads), booster(new TreeBooster(context, original.cohort_, &original)) {}

    Context context;
    std::unique_ptr<TreeBooster> booster;
  };

  // tree_booster.cpp: a round.
  std::vector<Tree> grow_trees(double weight);
  void grow_with_crew(double weight, std::vector<Tree>& trees);
  Tree grow_tree(size_t index, double weight, Span<const double> margins_before, bool adds);
  RowSample begin_tree(size_t index, Random round);
  void begin_next_tree(size_t index);
  bool compute_in_learner();
  void prepare_gradients();
  void expect_roots();
  bool samples_on_host(const TreeParams& params);
  RowSample sample_rows(const TreeParams& params, size_t output, Random random);
  DeviceRows* device_rows(size_t set) override;
  void refit(GrownTree& grown, const RowSample& sample, Span<const double> before, double eta);
  void balance(GrownTree& grown);
  void apply_updaters(std::vector<Tree>& trees);

  // tree_learner.cpp: what rounds work with.
  void start_on_bins(const TreeBooster* original);
  std::unique_ptr<Learner> make_learner(const BinnedMatrix& matrix, const distributed::ColumnShare* share);
  void start_on_sorted_columns();
  void start_grower(const Cuts& cuts);
  bool has_crew_for(size_t trees);
  void rebin_by_hessians();

  TrainingTask task_;
  std::optional<exact::SortedColumns> sorted_;
  std::unique_ptr<Backend> backend_;
  std::deque<MarginCache> caches_;  // by set
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<Grower> grower_;
  std::optional<std::deque<CrewMember>> crew_;  // once a round has asked for one

  std::optional<RowSample> begun_;                  // the next tree's, if the learner has been told of it already
  std::vector<Gradient> sampled_;                   // the last tree's, if it sampled by gradient
  std::optional<std::vector<double>> cut_weights_;  // the last round's, for the approximate method
};

}  // namespace histboost
