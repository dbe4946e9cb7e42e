#pragma once

// Models in training, as plain data. Whatever adds rounds to them, a Booster or a device's batch, keeps no model of its
// own. So any thread can take up any model, and several can work on one cohort at the same time.

#include <deque>
#include <functional>
#include <memory>

#include "core/base/buffer.h"
#include "core/boost/column_map.h"
#include "core/boost/dataset.h"
#include "core/boost/evaluator.h"
#include "core/data/derived.h"

namespace histboost {

// What is to be trained: a model for each setting and fold. Ranks that share the rows or columns each make their own,
// and then every call together.
struct Training {
  Model model;                    // with only its parameters and schema, or one that is to be trained further
  std::vector<Dataset> sets;      // the first is the one to learn from
  std::vector<size_t> watched{};  // which of them are scored
  std::vector<Fold> folds{};      // to learn from a part of the first, and be scored on that and on another part
  // The caller's own objective: given a model's margins for all the rows, it fills in their gradients.
  std::function<void(size_t model, Span<const double> margins, Span<Gradient> gradients)> objective{};
  // To take the place of the model's parameters. They may differ only in what can change from round to round.
  std::vector<Params> settings{};
  // Only this many of the first models need their trees. The others are trained for their margins and scores.
  size_t kept_models = SIZE_MAX;
};

// A model's random numbers. Its rounds fork them by their own numbers, and target statistics at the far end.
inline Random model_random(const Model& model) {
  return Random(model.params.has("seed") ? static_cast<int64_t>(model.params.number("seed")) : 0);
}
constexpr uint64_t kStatisticDraws = UINT32_MAX;

// Likewise a round's, for its trees and for these two.
inline Random round_random(const Model& model, size_t ahead = 0) {
  return model_random(model).fork(model.rounds + ahead);
}
constexpr uint64_t kObjectiveDraws = UINT32_MAX;
constexpr uint64_t kDropoutDraws = UINT32_MAX - 1;

// The first so many outputs depend on a row's features. Cut points do not.
inline size_t outputs_with_splits(const Model& model) {
  return objective_kind(model.params.text("objective")).later_outputs == "cut points" ? 1 : model.outputs();
}

// One model in training.
struct Trainee {
  Model model;
  Objective objective;  // which may learn from round to round
  RowInfo info;         // of the training rows, with the fold's weights and base margins
  Span<const int32_t> held_out;
  std::vector<Evaluator> evaluators{};
  bool keeps_trees = true;

  // These are for trees.
  TreeParams tree_params{};                  // in terms of the training bins' columns
  std::optional<TreeParams> later_params{};  // for the outputs after the first, if those are of another kind
  double gain_scale = 1;                     // by which the least gain is multiplied
  bool has_idle_rows = false;                // whether any row has no weight

  const TreeParams& params_for(size_t output) const { return output > 0 && later_params ? *later_params : tree_params; }
};

// Whether its leaves are changed after a tree has been grown.
inline bool revises_leaves(const Trainee& trainee) {
  return leaf_quantile(trainee.objective, 0) || trainee.model.params.flag("balance_totals");
}

// The models that learn from the same bins, with their datasets and margins. It borrows all that the datasets and folds
// do. Margins are rows x outputs.
class Cohort {
 public:
  // The trainees are each setting's folds in turn. With derived features there can be only one fold. It is not ready
  // for rounds until its kind of booster has prepared it.
  Cohort(Context& context, Training training);
  Cohort(const Cohort&) = delete;

  const Model& model(size_t trainee = 0) const { return trainees.at(trainee).model; }
  const RowInfo& info(size_t set) const { return sets.at(set).info; }
  size_t outputs() const { return model().outputs(); }
  bool uses_method(const char* name) const { return model().params.text("tree_method") == name; }

  // Only those parameters may differ that are declared to change each round.
  void set_params(size_t trainee, Params params);

  // A trainee's part of `margins`, and that part set back to what it is before any round.
  Span<double> margins_of(size_t set, size_t trainee) const;
  Span<double> reset_margins(Context& context, size_t set, size_t trainee) const;

  // The first and last steps of a trainee's round. Only the caller's thread may call a custom objective.
  void find_gradients(Context& context, size_t trainee, Span<const double> now, Span<Gradient> gradients);
  void count_round(size_t trainee);

  const bool is_new;  // whether the model had never been trained
  const size_t folds;
  std::vector<Dataset> sets;
  std::vector<Trainee> trainees;
  std::vector<Buffer<double>> margins;  // for each set, rows x outputs x trainees
  decltype(Training::objective) custom_objective;

  // These are for trees, and prepare_trees() fills them in.
  std::deque<DerivedSource> derived_sources;  // by set, if there are derived features
  std::optional<Model> revised;               // the earlier model, if its trees are to be revised
  ColumnMap columns;
  std::vector<uint8_t> has_missing;  // by feature, in any rank's training rows
  bool has_graded_weights = false;

 private:
  size_t check_datasets(Context& context, const Objective& objective);
  RowInfo fold_info(Context& context, const Fold& fold, std::vector<double>& weights,
                    std::vector<double>& base_margins) const;

  std::deque<std::vector<double>> fold_weights_;
  std::deque<std::vector<double>> fold_base_margins_;
};

}  // namespace histboost
