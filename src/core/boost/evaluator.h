#pragma once

#include "core/metric/metric.h"

namespace histboost {

// Copies some `rows` of a matrix that has `all_rows`, or with none listed, the whole matrix.
void take_rows(Context& context, Span<const double> matrix, size_t all_rows, Span<const int32_t> rows,
               std::vector<double>& out);

// Scores some rows of a dataset by each of the metrics, round after round.
class Evaluator {
 public:
  // With no `rows`, it takes them all. The groups of chosen rows are the runs of them that were in one group.
  Evaluator(Context& context, const Params& params, Objective objective, size_t outputs, size_t set,
            const RowInfo& info, Span<const int32_t> rows);

  size_t set() const { return set_; }
  Span<const int32_t> rows() const { return rows_; }
  const RowInfo& info() const { return info_; }  // of those rows
  const Objective& objective() const { return objective_; }
  Span<const Metric> metrics() const { return metrics_; }

  // Appends a score for each metric. fetch() gives the margins of the whole dataset. It is not called if the dataset's
  // `scorer`, which may be null, can work them all out.
  void score(Context& context, const std::function<Span<const double>()>& fetch, DeviceScorer* scorer,
             std::vector<double>& scores);

 private:
  Objective objective_;
  size_t outputs_;
  size_t set_;
  size_t all_rows_;
  Span<const int32_t> rows_;
  RowInfo info_;
  std::vector<std::vector<double>> copies_;  // which info_ borrows, if rows are chosen
  std::vector<Metric> metrics_;
  std::vector<double> predictions_;
};

}  // namespace histboost
