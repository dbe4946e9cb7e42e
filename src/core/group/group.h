#pragma once

// A group of models that learn from one table: the folds of a cross-validation, or those of many settings.
// Training one model is a group of one:
//
//   Group group(resources, {Model{params, schema}, {train, test}, {1}});
//   for (int round = 0; round < 100; ++round) {
//     std::vector<double> scores = group.update();
//   }
//   const Model& model = group.model();
//
// The plain features are binned once for each number of bins. Models with the same derived features, or with none, make
// a Cohort, and share their bins:
//
//   table ── plain bins ──┬─ cohort: its derived columns ──┬─ model 0: its rows and parameters
//                         │                                └─ model 2
//                         └─ cohort ...
//
// No model waits for another, so the group is free to choose a Runner for them. Its choice changes no bit of them.

#include "core/group/runner.h"

namespace histboost {

// The settings of a group that share their plain bins.
struct GroupPart {
  Training training;
  // Empty, or an untrained model for each fold, in place of the training's. The folds then differ in their draws too,
  // since each adds its number to the settings' seeds.
  std::vector<Model> own_models{};
};

class Group {
 public:
  // The models are each setting's folds in turn, a part after another. Parts must have the same rows, labels, folds and
  // objective. The group borrows all that the datasets and folds do.
  Group(const Resources& resources, std::vector<GroupPart> parts);
  Group(const Resources& resources, Training training);

  size_t size() const { return cohorts_.models(); }
  const Model& model(size_t i = 0) const { return cohorts_[cohorts_.cohort_of(i)].model(cohorts_.place_of(i)); }
  // Of a model that will get no more rounds.
  Forest take_forest(size_t i) { return std::exchange(cohorts_.trainee(i).model.forest, {}); }
  const RowInfo& info(size_t set) const { return cohorts_.front().info(set); }
  Span<const double> margins(size_t set, size_t i = 0) { return runner_->margins(set, i); }
  // Only those parameters may differ that are declared to change each round.
  void set_params(size_t i, Params params);

  // Adds rounds to every model. Returns the scores of the last round, or of each: by round, then by model, then by each
  // watched dataset or part of a fold, and then by metric.
  std::vector<double> update(size_t rounds = 1, Scoring scoring = Scoring::last);

  // For models that are not to keep in step.
  Runner& runner();

 private:
  void add_cohorts(Training training, std::vector<Model> own_models);
  void prepare_cohorts();

  Context context_;
  // What the cohorts were prepared with, if that was done side by side. Their derived features borrow both.
  std::deque<Context> teams_;
  std::deque<TableSource> readers_;
  Cohorts cohorts_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace histboost
