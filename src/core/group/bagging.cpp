#include "core/group/bagging.h"

namespace histboost {
namespace {

// `scores` is metrics x folds. A fold whose score is undefined, as an AUC is with one class, is left out.
std::vector<double> mean_scores(const std::vector<double>& scores, const std::vector<double>& weights) {
  std::vector<double> means(scores.size() / weights.size());
  for (size_t m = 0; m < means.size(); ++m) {
    double total = 0;
    for (size_t fold = 0; fold < weights.size(); ++fold) {
      const double score = scores[fold * means.size() + m];
      if (!std::isnan(score)) means[m] += weights[fold] * score, total += weights[fold];
    }
    means[m] /= total;
  }
  return means;
}

std::vector<double> held_out_margins(Group& group, Span<const Fold> folds) {
  std::vector<Span<const double>> all;
  for (size_t fold = 0; fold < folds.size(); ++fold) all.push_back(group.margins(0, fold));
  std::vector<double> margins;
  for (size_t k = 0; k < group.model().outputs(); ++k) {
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      for (const int32_t row : folds[fold].test) margins.push_back(all[fold][k * group.info(0).rows + row]);
    }
  }
  return margins;
}

}  // namespace

BagFit fit_bag(Group& group, Span<const Fold> folds, Span<const double> directions, const StoppingRule& rule,
               size_t most_rounds, const std::function<void(double)>& report) {
  std::vector<double> weights(folds.size());
  for (size_t fold = 0; fold < folds.size(); ++fold) {
    for (const int32_t row : folds[fold].test) weights[fold] += group.info(0).weight(row);
  }
  BagFit fit;
  LossRecord record;
  for (size_t round = 0; round < most_rounds && !record.is_over(rule, round);) {
    // A bag's best round comes a little after that of its single models, so it takes one step more.
    const bool follows_best = round == record.best_round;
    // Scores are wanted less often as the rounds grow.
    const size_t step = std::min(std::clamp<size_t>(round / 8, 4, 24), most_rounds - round);
    std::vector<double> losses = mean_scores(group.update(step), weights);
    round += step;
    if (losses.size() != directions.size() || losses.size() != rule.least_shares.size()) fail("A metric has no rule.");
    fit.curve_rounds.push_back(static_cast<double>(round));
    fit.curve_scores.push_back(losses[0]);
    for (size_t m = 0; m < losses.size(); ++m) losses[m] *= directions[m];
    record.add(rule, round, losses);
    if (follows_best || record.best_round == round) fit.rounds = round, fit.margins = held_out_margins(group, folds);
    report(static_cast<double>(round) / static_cast<double>(most_rounds));
  }
  return fit;
}

}  // namespace histboost
