#pragma once

#include "core/boost/booster.h"
#include "core/boost/margins.h"
#include "core/linear/linear.h"

namespace histboost {

// gblinear: each round is a pass of coordinate descent. Margins are always computed afresh from the coefficients, so
// that they are the model's predictions to the bit.
class LinearBooster final : public Booster {
 public:
  static void prepare(Context& /*context*/, Cohort& cohort) {
    check_data(cohort);
    for (Trainee& trainee : cohort.trainees) {
      Model& model = trainee.model;
      model.coefficients.resize((model.schema.size() + 1) * model.outputs());
      // XGBoost starts every output at the first one's estimate, and its coefficients depend on that.
      if (!cohort.is_new || model.params.has("base_score")) continue;
      if (std::holds_alternative<ExpectileError>(trainee.objective)) continue;
      if (!objective_kind(model.params.text("objective")).later_outputs.empty()) continue;
      model.start = std::vector(model.outputs(), model.start[0]);
    }
  }

  LinearBooster(Context& context, Cohort& cohort)
      : Booster(context, cohort), computed_at_(cohort.sets.size() * cohort.trainees.size(), SIZE_MAX) {
    BatchSource& source = *cohort.sets[0].values;
    source.reset();
    const Batch* batch = source.next();
    if (batch == nullptr || batch->table.rows != cohort.info(0).rows) fail("The matrix is damaged: rows are absent.");
    columns_.emplace(context, *batch, [&](size_t f) { return cohort.model().schema.name(f); });
  }

  Span<const double> margins(size_t set, size_t trainee) override {
    const Model& model = cohort_.model(trainee);
    const Span<double> all = cohort_.margins_of(set, trainee);
    if (std::exchange(computed_at_[set * cohort_.trainees.size() + trainee], model.rounds) == model.rounds) return all;
    const Span<const double> coefficients = model.coefficients;
    cohort_.reset_margins(context_, set, trainee);
    if (set == 0) {
      linear::add_terms(context_, *columns_, coefficients, all);
    } else {
      const Dataset& data = cohort_.sets[set];
      for_each_batch(*data.values, data.info.rows, all, [&](const Batch& batch, Span<double> part) {
        linear::add_terms(context_, batch, coefficients, part);
      });
    }
    return all;
  }

 private:
  // What the penalties are multiplied by. Ranking scales its weights to a mean of one, so there each row counts once.
  static double total_weight(const Objective& objective, const RowInfo& info) {
    if (info.weights.empty()) return static_cast<double>(info.rows);
    if (std::holds_alternative<LambdaRank>(objective)) {
      return static_cast<double>(
          std::count_if(info.weights.begin(), info.weights.end(), [](double w) { return w > 0; }));
    }
    return std::accumulate(info.weights.begin(), info.weights.end(), 0.0);
  }

  void boost() override {
    const Span<Gradient> gradients = host_gradients();
    Model& model = current().model;
    const double weight = total_weight(current().objective, current().info);
    linear::descend(context_, *columns_, model.params, weight, round_.random, gradients.data(), model.coefficients);
  }

  static void check_data(const Cohort& cohort) {
    for (const Dataset& set : cohort.sets) {
      if (set.values == nullptr) fail_for_lack_of_values("A linear model", set.name);
    }
    if (!cohort.sets[0].cache_folder.empty()) {
      fail("A linear model needs `data` in memory, but it is on disk. Make it with `xgb.DMatrix()`.");
    }
    const Schema& schema = cohort.model().schema;
    const std::string factors =
        schema.list_names([&](size_t f) { return schema.has_labels(f) || schema.is_categorical(f); });
    if (factors.empty()) return;
    fail("A linear model takes only numbers, but ", factors, " of `data` ",
         factors.find("`, `") == std::string::npos ? "is" : "are",
         " categorical. Give each level a column, as `model.matrix()` and `Matrix::sparse.model.matrix()` do.");
  }

  std::optional<linear::Columns> columns_;
  std::vector<size_t> computed_at_;  // for each set and trainee, the round that its margins are of
};

}  // namespace histboost
