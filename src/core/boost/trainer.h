#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/base/buffer.h"
#include "core/boost/device.h"
#include "core/metric/metric.h"
#include "core/predict/bin_tree.h"

namespace histboost {

struct Dataset {
  std::string name;  // as messages should call it
  BinnedMatrix matrix;
  RowInfo info;
};

// The boosting loop. The caller drives it a round at a time.
class Trainer {
 public:
  // `base_score` has a value for each output, one for them all, or none to have them estimated.
  Trainer(Context& context, Placement placement, Objective objective, Dataset data, Span<const double> base_score,
          uint64_t seed);

  // Follows the margins of more rows from now on, for evaluate().
  void watch(Dataset data, std::vector<FeatureMatch> matches);
  void watch_training_rows();

  // Each training row's hessians at its present margins, summed and scaled to a whole number from 1 to about 2^20.
  void cut_weights(Span<double> out);

  // Goes on with the same rows binned anew: the training rows, and then each set that was given to watch().
  void rebin(std::vector<BinnedMatrix> matrices);

  // Grows a round: `num_parallel_tree` trees for the first output, then for the second, and so on.
  // Its `number`, from 0, names its random draws.
  void boost(const TreeParams& params, size_t number);

  // Each metric on the first watched set, then each on the second, and so on.
  std::vector<double> evaluate(Span<const Metric> metrics);

  const Dataset& training() const { return sets_.front().data; }
  const std::vector<double>& start() const { return start_; }
  const std::vector<Tree>& trees() const { return trees_; }

 private:
  struct Scored {
    Dataset data;
    Buffer<double> values;
    std::vector<FeatureMatch> matches;
    std::unique_ptr<Margins> margins;  // null for the training rows, whose margins the learner has
  };

  Scored& enrol(Dataset data);
  void make_learner();
  void fetch(Scored& set);

  Context& context_;
  Objective objective_;
  Random random_;
  std::vector<double> start_;
  std::vector<Tree> trees_;

  std::unique_ptr<Backend> backend_;
  std::deque<Scored> sets_;  // the training rows first
  std::vector<Scored*> watched_;
  std::vector<uint8_t> has_missing_;
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<Grower> grower_;
  std::vector<double> responses_;
};

}  // namespace histboost
