#include "core/group/trials.h"

#include <list>

namespace histboost {
namespace {

// In long doubles, as R's rowMeans() works it out for xgb.cv(), so that the two break ties alike. A fold whose score is
// undefined, as an AUC is with one class, is left out.
double mean_over_folds(Span<const double> scores, Span<const double> weights) {
  long double sum = 0;
  long double total = 0;
  for (size_t fold = 0; fold < scores.size(); ++fold) {
    if (!std::isnan(scores[fold])) sum += weights[fold] * scores[fold], total += weights[fold];
  }
  return static_cast<double>(sum / total);
}

// A setting whose folds are being trained.
class Trial {
 public:
  Trial(const TrialPlan& plan, size_t setting) : setting(setting), plan_(plan), limits_(plan.limits[setting]) {}

  bool is_over() const { return rounds == limits_.most_rounds || record_.is_over(limits_.rule, scored_); }
  double share_left() const {
    return is_over() ? 0 : 1 - static_cast<double>(rounds) / static_cast<double>(limits_.most_rounds);
  }

  // Up to the first round at which it could stop. If turns have no limit of their own, they must still be short enough
  // to show progress.
  size_t rounds_ahead(bool has_limit) const {
    const bool needs_scores = !plan_.fold_weights.empty() && (plan_.scores_each_round || stops_early());
    if (has_limit && !needs_scores) return limits_.most_rounds - rounds;
    if (!plan_.scores_each_round) return next_score() - rounds;
    const double last = smaller(record_.last_round(limits_.rule), static_cast<double>(limits_.most_rounds));
    return static_cast<size_t>(last) - rounds;
  }

  // Reads the scores of `count` further rounds, by fold. Returns whether the best so far is among them.
  bool follow(Span<const std::vector<double>> scores, size_t count) {
    const size_t before = fit.rounds;
    const size_t scored = plan_.scores_each_round ? count : 1;
    for (size_t i = 1; i <= scored; ++i) {
      rounds += count / scored;
      if (rounds >= next_score()) take_scores(scores, scores[0].size() / scored * i);
    }
    return fit.rounds != before;
  }

  const size_t setting;
  size_t rounds = 0;
  SettingFit fit;

 private:
  bool stops_early() const { return std::isfinite(limits_.rule.patience); }

  size_t next_score() const {
    const size_t step = plan_.scores_each_round ? 1 : std::clamp<size_t>(scored_ / 8, 4, 24);
    return smaller(scored_ + step, limits_.most_rounds);
  }

  // Those of the present round come just before `end`.
  void take_scores(Span<const std::vector<double>> scores, size_t end) {
    scored_ = rounds;
    if (!stops_early()) fit.rounds = scored_;
    if (plan_.fold_weights.empty()) return;
    std::vector<double> losses = plan_.directions;
    std::vector<double> by_fold(scores.size());
    for (size_t m = losses.size(); m-- > 0;) {
      for (size_t fold = 0; fold < scores.size(); ++fold) by_fold[fold] = scores[fold].at(end - losses.size() + m);
      losses[m] *= mean_over_folds(by_fold, plan_.fold_weights);
    }
    fit.curve_rounds.push_back(static_cast<double>(scored_));
    fit.curve_scores.push_back(losses[0] * plan_.directions[0]);
    record_.add(limits_.rule, scored_, losses);
    if (record_.best_round == scored_ || !stops_early()) fit.rounds = scored_, fit.fold_scores = by_fold;
  }

  const TrialPlan& plan_;
  const SettingLimits& limits_;
  size_t scored_ = 0;  // the last round that was scored
  LossRecord record_;
};

}  // namespace

void run_trials(Group& group, const TrialPlan& plan, const TrialReports& reports) {
  Runner& runner = group.runner();
  const size_t settings = plan.limits.size();
  const size_t folds = group.size() / settings;
  const size_t held_folds = plan.fold_weights.size();
  const Scoring scoring = plan.scores_each_round ? Scoring::remembered : Scoring::last;
  const size_t most = runner.most_rounds(scoring);
  // A few rounds of many settings share out among threads more evenly than those of one.
  const size_t at_once = plan.scores_each_round ? runner.models_at_once() : group.size();
  std::list<Trial> trials;
  for (size_t started = 0; started < settings || !trials.empty();) {
    for (; started < settings && trials.size() * folds < at_once; ++started) trials.emplace_back(plan, started);
    std::vector<Turn> turns;
    for (const Trial& trial : trials) {
      for (size_t fold = 0; fold < folds; ++fold)
        turns.push_back({trial.setting * folds + fold, smaller(trial.rounds_ahead(most < SIZE_MAX), most)});
    }
    const TurnScores scores = runner.run(turns, scoring);

    std::vector<Moment> best;
    size_t first = 0;
    for (Trial& trial : trials) {
      const bool has_new_best = trial.follow({&scores[first], folds}, turns[first].rounds);
      for (size_t fold = 0; has_new_best && fold < held_folds; ++fold)
        best.push_back({turns[first + fold].model, trial.rounds - trial.fit.rounds});
      first += folds;
    }
    runner.keep_held_out(best);

    auto done = static_cast<double>(started);
    for (Trial& trial : trials) {
      done -= trial.share_left();
      if (!trial.is_over()) continue;
      for (size_t fold = 0; fold < held_folds; ++fold)
        trial.fit.margins.push_back(runner.take_held_out(trial.setting * folds + fold));
      reports.finished(trial.setting, trial.fit);
    }
    trials.remove_if([](const Trial& trial) { return trial.is_over(); });
    reports.progress(done / static_cast<double>(settings));
  }
}

}  // namespace histboost
