#pragma once

#include "core/data/row_info.h"
#include "core/objective/objective.h"

namespace histboost {

// Scores predictions (rows x outputs, on the response scale), always of the same rows. The score does not depend on
// the threads, because early stopping, and with it the model, depends on the score.
using Score = std::function<double(Context&, Span<const double> predictions, const RowInfo&)>;

// For messages about labels that a metric cannot use. It checks them when it scores, since it may never be asked to.
constexpr const char* kScoredRows = "a matrix that is scored";

struct MetricRequest;

// The declaration of a metric. metric.cpp lists them all.
struct MetricSpec {
  // What it can score, as bits: a prediction for each of any columns of labels, or of just one; a probability for each
  // class; a prediction for each quantile or expectile; or a time against its bounds.
  enum Input { kEachLabel = 1, kOneLabel = 2, kClasses = 4, kLevels = 8, kBounds = 16 };

  std::string name;
  int inputs;
  bool higher_is_better;
  Score (*make)(const MetricRequest&);
  std::string argument{};  // what a number after an @ in its name means, if it takes one
};

const std::vector<MetricSpec>& metric_specs();

// Throws if there is no such metric for this many outputs and these rows.
Score make_metric(const std::string& name, const Params& params, size_t outputs, const RowInfo& info);

}  // namespace histboost
