#pragma once

#include <functional>
#include <optional>
#include <tuple>

#include "core/cpu/predict/flat_plan.h"
#include "core/cpu/predict/predictor.h"
#include "core/data/derived.h"
#include "core/model/finisher.h"
#include "core/model/model.h"
#include "core/objective/objective.h"
#include "core/predict/compiled_forest.h"
#include "core/predict/credit.h"
#include "core/predict/row_walker.h"
#include "core/predict/shap_forest.h"

namespace histboost {

struct PredictRequest {
  // The columns of the result: outputs, or one if the model picks a class; outputs; trees; outputs x (features + 1); or
  // that x (features + 1) again.
  enum class Kind { responses, margins, leaves, contributions, interactions };

  Kind kind = Kind::responses;
  size_t first_round = 0;
  std::optional<size_t> end_round{};  // by default the best round, or else the last
  bool approximate = false;           // for contributions, by Saabas's method
  bool drops_trees = false;           // as DART's next round would
  Span<const double> base_margins{};  // rows x outputs, in place of the model's start. Its intercept is added to them
  std::optional<double> missing{};    // in place of the model's own; NaN for none. A batch's is not read
  // Told the share of the rows that have been explained, now and then.
  std::function<void(double)> report = [](double /*share*/) {};
};

// A model's predictions, leaves and SHAP values. Each result is rows x columns(request), and is made in four steps:
//   1. The Recoder gives the table's cells as the model reads them.
//   2. Each row's margins start from the model's `start`, or from the row's base margin and the model's `intercept`.
//   3. The trees and the linear terms are added.
//   4. The objective's link makes predictions of the margins, and the Finisher picks a class or sorts quantiles.
// It keeps the last forest that it compiled for raw values, so it serves one thread at a time.
class Predictor {
 public:
  // Up to this many rows, starting threads and matching a table take about as long as the trees do.
  static constexpr size_t kFewRows = 512;

  explicit Predictor(Model model);

  const Model& model() const { return model_; }
  size_t columns(const PredictRequest& request) const;

  void predict(Context& context, const PredictRequest& request, const Batch& batch, Span<double> result);
  // It warns if the matrix was binned with other cuts than the model has as thresholds.
  void predict(Context& context, const PredictRequest& request, const BinnedMatrix& matrix,
               Span<const FeatureMatch> matches, Span<double> result);

  // For a few rows at a time, on one thread: set_few() takes a request for responses or margins, and a batch that later
  // ones will match in all but their cells. predict_few() returns false if the trees have been compiled afresh since.
  void set_few(const PredictRequest& request, const Batch& batch, Simd simd = best_simd());
  bool predict_few(Table table, Span<double> result, Span<const double> base_margins = {});

  // How the derived features' credit is divided, in the trees that a request is for.
  const Credit& credit_for(const PredictRequest& request);

 private:
  // Some trees, in whichever forms have been needed so far.
  struct Compiled {
    PredictRequest request;  // only what chooses the trees
    std::optional<double> absent_value;
    std::tuple<bool, bool, int> form;  // whether as leaves or with drops, and for which absent values
    std::pair<size_t, size_t> trees;
    bool is_used = false;
    std::optional<CompiledForest> forest{};
    std::optional<PackedForest> packed{};
    std::optional<ShapForest> shap{};
    std::optional<cpu::ForestPlan> plan{};
    std::optional<cpu::FlatPlan> flat_plan{};
  };

  // What set_few() has been told.
  struct Few {
    PredictRequest::Kind kind;
    Simd simd;
    Batch batch;  // how its tables are to be read, before they are recoded or any features are derived
    cpu::TreeRange range{};
    std::optional<RowWalker> walker{};  // once it has been needed
  };

  std::pair<size_t, size_t> tree_range(const PredictRequest& request) const;
  // The trees that a request is for, in up to so many runs.
  TreeRuns chosen_trees(const PredictRequest& request, size_t threads) const;
  // Makes sure that `compiled_` is for a request's trees, but compiles nothing yet.
  void choose_compiled(const Context& context, const PredictRequest& request, const Batch& batch);
  const CompiledForest& compiled_forest(Context& context);
  RowWalker walker_for(Context& context, const Batch& batch);
  // Whether the compiled trees are just as the model's arrays have them.
  bool has_plain_trees() const;
  // A request's trees among those that have been compiled for it.
  cpu::TreeRange compiled_range(const PredictRequest& request) const;
  // Adds some of the compiled trees to a batch's margins, a block of rows at a time.
  void add_planned_trees(Context& context, cpu::TreeRange range, const Batch& batch, Span<double> margins);
  Span<const TreeRoot> compiled_roots(cpu::TreeRange range) const;
  ShapForest shap_forest(Context& context, const PredictRequest& request, const Cuts& cuts,
                         Span<const FeatureMatch> matches) const;
  const Batch& recode(const PredictRequest& request, Batch batch);
  // Steps 2 to 4. add_up(request, result) is asked for anything but responses, and its base margins have the intercept.
  void complete(Context& context, const PredictRequest& request, size_t rows, Span<double> result,
                const std::function<void(const PredictRequest&, Span<double>)>& add_up) const;
  // Step 2.
  void start_with_intercept(Context& context, Span<const double> base_margins, Span<double> margins) const;
  // Step 4. The margins may be the result itself, unless the model picks a class.
  void finish(Context& context, Span<double> margins, Span<const double> base_margins, Span<double> result) const;
  // Fills the result with what it is before any tree or term.
  void begin(Context& context, const PredictRequest& request, size_t rows, Span<double> result) const;
  void explain(Context& context, const PredictRequest& request, const ShapForest& forest, const BinnedMatrix& matrix,
               Span<double> result) const;
  void predict_derived(Context& context, const PredictRequest& request, const Batch& batch, Span<double> result);
  void predict_trees(Context& context, const PredictRequest& request, const Batch& batch, Span<double> result);
  void add_linear_terms(Context& context, const PredictRequest& request, const Batch& batch, Span<double> result) const;

  Model model_;
  Objective objective_;
  Recoder recoder_;
  Finisher finisher_;
  std::unique_ptr<Compiled> compiled_;
  std::optional<Few> few_;  // which may borrow from that
  std::optional<Credit> credit_;
  std::tuple<std::pair<size_t, size_t>, bool> credit_key_;  // its trees, and whether with drops
};

}  // namespace histboost
