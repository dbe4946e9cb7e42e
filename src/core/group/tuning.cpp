#include "core/group/tuning.h"

#include <list>

namespace histboost {
namespace {

// A setting whose folds are being trained.
struct Trial {
  size_t setting;
  SettingLimits limits;
  size_t rounds = 0;
  LossRecord record{};
  SettingFit fit{};

  StoppingRule rule() const { return {limits.patience}; }
  bool stops_early() const { return std::isfinite(limits.patience); }
  bool is_over() const { return rounds == limits.most_rounds || record.is_over(rule(), rounds); }

  // Up to the first round at which it could stop.
  size_t rounds_ahead(size_t most) const {
    const size_t left = smaller(most, limits.most_rounds - rounds);
    return stops_early() ? smaller(left, record.last_gain + static_cast<size_t>(limits.patience) - rounds) : left;
  }

  // Reads the scores of `count` further rounds, by fold. Returns whether the best so far is among them.
  bool follow(Span<const std::vector<double>> scores, size_t count, double direction) {
    const size_t before = fit.rounds;
    std::vector<double> by_fold(scores.size());
    for (size_t i = 1; i <= count; ++i) {
      for (size_t fold = 0; fold < scores.size(); ++fold)
        by_fold[fold] = scores[fold].at(scores[fold].size() / count * i - 1);
      record.add(rule(), ++rounds, {direction * mean_over_folds(by_fold)});
      if (record.best_round == rounds || !stops_early()) fit.rounds = rounds, fit.fold_scores = by_fold;
    }
    return fit.rounds != before;
  }

  // In long doubles, as R's rowMeans() works it out for xgb.cv(), so that the two break ties alike. A fold whose score
  // is undefined, as an AUC is with one class, is left out.
  static double mean_over_folds(std::vector<double> scores) {
    scores.erase(std::remove_if(scores.begin(), scores.end(), [](double score) { return std::isnan(score); }),
                 scores.end());
    return static_cast<double>(std::accumulate(scores.begin(), scores.end(), 0.0L) / scores.size());
  }
};

}  // namespace

void score_settings(Group& group, Span<const SettingLimits> limits, double direction, const TuningReports& reports) {
  Runner& runner = group.runner();
  const size_t folds = group.size() / limits.size();
  const size_t most = runner.most_rounds(Scoring::remembered);
  std::list<Trial> trials;
  for (size_t started = 0; started < limits.size() || !trials.empty();) {
    for (; started < limits.size() && trials.size() * folds < runner.models_at_once(); ++started) {
      trials.push_back({started, limits[started]});
    }
    std::vector<Turn> turns;
    for (const Trial& trial : trials) {
      for (size_t fold = 0; fold < folds; ++fold)
        turns.push_back({trial.setting * folds + fold, trial.rounds_ahead(most)});
    }
    const TurnScores scores = runner.run(turns, Scoring::remembered);

    std::vector<Moment> best;
    size_t first = 0;
    for (Trial& trial : trials) {
      const bool has_new_best = trial.follow({&scores[first], folds}, turns[first].rounds, direction);
      for (const size_t end = first + folds; first < end; ++first) {
        if (has_new_best) best.push_back({turns[first].model, trial.rounds - trial.fit.rounds});
      }
    }
    runner.keep_held_out(best);

    auto done = static_cast<double>(started);
    for (Trial& trial : trials) {
      if (!trial.is_over()) {
        done -= 1 - static_cast<double>(trial.rounds) / static_cast<double>(trial.limits.most_rounds);
        continue;
      }
      for (size_t fold = 0; fold < folds; ++fold)
        trial.fit.margins.push_back(runner.take_held_out(trial.setting * folds + fold));
      reports.finished(trial.setting, trial.fit);
    }
    trials.remove_if([](const Trial& trial) { return trial.is_over(); });
    reports.progress(done / static_cast<double>(limits.size()));
  }
}

}  // namespace histboost
