#pragma once

// Trains each setting of a group on all its folds. A setting's folds stop together, on their mean held-out score, which
// is less noisy than each one's own.

#include "core/group/group.h"
#include "core/group/stopping.h"

namespace histboost {

struct SettingLimits {
  size_t most_rounds;
  StoppingRule rule;  // with infinite patience for no early stopping
};

struct TrialPlan {
  std::vector<SettingLimits> limits;  // by setting
  // For each of the last so many metrics, which are those that decide: 1 if lower scores are the better, or else -1.
  std::vector<double> directions;
  // In the mean score. There are none if the folds hold no rows out, and then nothing is scored.
  std::vector<double> fold_weights;
  // Whether to score every round. Otherwise scores are taken 4 rounds apart at first, and 24 in the end.
  bool scores_each_round = true;
};

// What a setting came to: at its best round, or without early stopping at its last.
struct SettingFit {
  size_t rounds = 0;
  std::vector<double> fold_scores{};                   // by the first metric that decides
  std::vector<std::vector<double>> margins{};          // by fold: its held-out rows x outputs
  std::vector<double> curve_rounds{}, curve_scores{};  // the mean of those scores, whenever they were taken
};

struct TrialReports {
  std::function<void(size_t setting, const SettingFit&)> finished;
  std::function<void(double share)> progress;
};

// The group must score only the held-out rows of its folds. If each round is scored, settings start in order, as many
// at a time as keep the device busy. Otherwise they all start at once.
void run_trials(Group& group, const TrialPlan& plan, const TrialReports& reports);

}  // namespace histboost
