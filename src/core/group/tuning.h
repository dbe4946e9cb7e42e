#pragma once

// Cross-validates each setting of a group. A setting's folds stop together, on the mean of their last metric.

#include "core/group/group.h"
#include "core/group/stopping.h"

namespace histboost {

struct SettingLimits {
  size_t most_rounds;
  double patience;  // infinite for no early stopping
};

// What a setting came to: at its best round, or without early stopping at its last.
struct SettingFit {
  size_t rounds = 0;
  std::vector<double> fold_scores{};
  std::vector<std::vector<double>> margins{};  // by fold: its held-out rows x outputs
};

struct TuningReports {
  std::function<void(size_t setting, const SettingFit&)> finished;
  std::function<void(double share)> progress;
};

// The group must score only the held-out rows of its folds. `direction` is 1 if lower scores are the better, and
// otherwise -1. Settings start in order, as many at a time as keep the device busy.
void score_settings(Group& group, Span<const SettingLimits> limits, double direction, const TuningReports& reports);

}  // namespace histboost
