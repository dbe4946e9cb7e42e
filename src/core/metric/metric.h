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

// A metric that is the weighted mean of a loss over the rows, so that a device can add it up.
struct MeanLoss {
  losses::Any loss;
  bool takes_root = false;
  bool is_of_classes = false;  // whether the loss is given the probability of the row's own class

  double score(double mean) const { return takes_root ? std::sqrt(mean) : mean; }
};

struct Metric {
  Score on_host;
  // What a device may work out instead.
  std::optional<MeanLoss> mean;
  bool is_roc_area = false;

  Metric(Score host, std::optional<MeanLoss> as_mean = {}) : on_host(std::move(host)), mean(as_mean) {}

  // Nothing if the host must work it out.
  std::optional<double> on_device(DeviceScorer& scorer, Link link) const {
    if (mean) return mean->score(scorer.mean_loss(link, mean->loss));
    return is_roc_area ? scorer.roc_area(link) : std::nullopt;
  }
};

// For messages about labels that a metric cannot use. It checks them when it scores, since it may never be asked to.
constexpr const char* kScoredRows = "a matrix that is scored";

struct MetricRequest;

// The declaration of a metric. metric.cpp lists them all.
struct MetricSpec {
  // What it can score, as bits: a prediction for each of any columns of labels, or of just one; a probability for each
  // class; a prediction for each quantile, expectile or parameter; or a time against its bounds.
  // With kShares, each label is the share of its row that is an event.
  enum Input { kEachLabel = 1, kOneLabel = 2, kClasses = 4, kLevels = 8, kBounds = 16, kShares = 32 };

  std::string name;
  int inputs;
  bool higher_is_better;
  Metric (*make)(const MetricRequest&);
  std::string argument{};  // what a number after an @ in its name means, if it takes one
};

const std::vector<MetricSpec>& metric_specs();

// Throws if there is no such metric for this many outputs and these rows.
Metric make_metric(const std::string& name, const Params& params, size_t outputs, const RowInfo& info);

// Throws if a metric that make_metric() has made is one of events, and a label is not between 0 and 1. This is not left
// until it scores, since a device may do that.
void check_shares(const std::string& name, const Params& params, const RowInfo& info);

}  // namespace histboost
