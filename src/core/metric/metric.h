#pragma once

#include "core/data/row_info.h"
#include "core/metric/losses.h"
#include "core/objective/objective.h"

namespace histboost {

// Scores predictions (rows x outputs, on the response scale), always of the same rows. The score does not depend on
// the threads, because early stopping, and with it the model, depends on the score.
using Score = std::function<double(Context&, Span<const double> predictions, const RowInfo&)>;

// Scores a dataset with one output where its margins are, on a device, to the same bits as the host would.
class DeviceScorer {
 public:
  virtual ~DeviceScorer() = default;

  virtual double mean_loss(Link link, const losses::Any& loss) = 0;
  // The area under the ROC curve. Nothing if rows have weights or labels other than 0 and 1.
  virtual std::optional<double> roc_area(Link link) = 0;
};

struct Metric {
  Score on_host;
  // Null if no device can work it out. If it returns nothing, the host does.
  std::function<std::optional<double>(DeviceScorer&, Link)> on_device;

  Metric(Score host, decltype(on_device) device = nullptr) : on_host(std::move(host)), on_device(std::move(device)) {}
};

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
  Metric (*make)(const MetricRequest&);
  std::string argument{};  // what a number after an @ in its name means, if it takes one
};

const std::vector<MetricSpec>& metric_specs();

// Throws if there is no such metric for this many outputs and these rows.
Metric make_metric(const std::string& name, const Params& params, size_t outputs, const RowInfo& info);

}  // namespace histboost
