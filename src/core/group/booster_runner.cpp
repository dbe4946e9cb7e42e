// Runs a group's models in boosters. Teams of threads each have their own, and take the models from one queue:
//
//   queue:  model 3 │ model 4 │ model 0 ...     a team takes the first, adds some rounds, and puts it at the back
//
// So no team waits for another until the queue is empty, and ten models keep eight teams busy. The teams are formed
// again when the number of models calls for it, so that those which are left get the threads of those that stopped.

#include "core/base/teams.h"
#include "core/boost/booster.h"
#include "core/boost/tree_setup.h"
#include "core/group/runner.h"

namespace histboost {
namespace {

class BoosterRunner final : public HostRunner {
 public:
  BoosterRunner(Context& context, Cohorts& cohorts)
      : HostRunner(context, cohorts), lead_(context, context.threads(), cohorts.size()) {
    const Cohort& first = cohorts.front();
    if (first.model().has_trees() && !first.uses_method("exact")) {
      trees_ = first.model().trees_per_round();
      for (const Cohort& cohort : cohorts) cells_ += tree_cells(cohort) / static_cast<double>(cohorts.size());
      lead_.context.shrink(threads_for_one_model());
    }
    for (size_t i = 0; i < cohorts.size(); ++i) {
      lead_.boosters[i] = booster_spec(first.model().params).make(lead_.context, cohorts[i]);
    }
    // Only the caller's thread may call the caller's objective.
    can_fork_ = lead_.boosters[0]->can_fork() && !first.custom_objective;
  }

  size_t models_at_once() const override { return can_fork_ ? 4 * context_.threads() : 1; }

  TurnScores run(Span<const Turn> turns, Scoring scoring) override {
    forget_rounds();
    Queue queue{turns, scoring, TurnScores(turns.size()), std::vector<size_t>(turns.size())};
    size_t longest = 1;
    for (size_t i = 0; i < turns.size(); ++i) {
      queue.waiting.push_back(i);
      longest = larger(longest, turns[i].rounds);
    }
    form_teams({turns.size(), longest, trees_, cells_});
    // A model that stays with a team finds its margins in the cache, but the last ones must end close together.
    queue.rounds_at_a_time = teams_.empty() ? longest : larger<size_t>(1, turns.size() * longest / teams_.size() / 32);
    if (teams_.empty()) work(lead_, queue);
    context_.parallel_for(teams_.size(), [&](size_t team, int) { work(teams_[team], queue); });
    return std::move(queue.scores);
  }

  Span<const double> margins(size_t set, size_t model) override {
    return lead_.boosters[cohorts_.cohort_of(model)]->margins(set, cohorts_.place_of(model));
  }

 private:
  struct Team {
    Team(Context& whole, size_t threads, size_t cohorts) : context(whole, threads), boosters(cohorts) {}

    Context context;
    std::vector<std::unique_ptr<Booster>> boosters;  // by cohort, once they are needed
  };

  struct Queue {
    Span<const Turn> turns;
    Scoring scoring;
    TurnScores scores;
    std::vector<size_t> done;  // rounds, by turn
    std::deque<size_t> waiting{};
    size_t rounds_at_a_time = 1;
    std::mutex mutex{};
  };

  size_t threads_for_one_model() const {
    const size_t threads = context_.threads();
    const size_t for_crew =
        context_.placement().ordinal < 0 ? Workload{1, 1, trees_, cells_}.best_teams(threads).size : 1;
    return larger(for_crew, smaller(threads, largest_team(cells_)));
  }

  // New boosters take time to make, so the teams stay unless others would be clearly quicker.
  void form_teams(const Workload& workload) {
    if (!can_fork_) return;
    const Teams best = workload.best_teams(context_.threads());
    const Context& own = teams_.empty() ? lead_.context : teams_.front().context;
    const Teams present{larger<size_t>(teams_.size(), 1), static_cast<size_t>(own.threads())};
    if (workload.time_with(present) < 1.05 * workload.time_with(best)) return;
    teams_.clear();
    while (best.count > 1 && teams_.size() < best.count) teams_.emplace_back(context_, best.size, cohorts_.size());
  }

  void work(Team& team, Queue& queue) {
    std::unique_lock lock(queue.mutex);
    while (!queue.waiting.empty()) {
      const size_t turn = queue.waiting.front();
      queue.waiting.pop_front();
      lock.unlock();
      take_turn(team, queue, turn);
      lock.lock();
      if (queue.done[turn] < queue.turns[turn].rounds) queue.waiting.push_back(turn);
    }
  }

  void take_turn(Team& team, Queue& queue, size_t turn) {
    const auto [model, rounds] = queue.turns[turn];
    const size_t cohort = cohorts_.cohort_of(model);
    const size_t place = cohorts_.place_of(model);
    if (!team.boosters[cohort]) team.boosters[cohort] = lead_.boosters[cohort]->fork(team.context);
    Booster& booster = *team.boosters[cohort];
    size_t& done = queue.done[turn];
    for (const size_t first = done, end = smaller(rounds, done + queue.rounds_at_a_time); done < end;) {
      team.context.checkpoint();
      booster.update(place, {done > first, done + 1 < end});
      if (++done == rounds || queue.scoring != Scoring::last) booster.evaluate(place, queue.scores[turn]);
      if (queue.scoring == Scoring::remembered) remember_round(team.context, model, booster.margins(0, place));
    }
  }

  size_t trees_ = 1;  // in a round
  double cells_ = 0;
  bool can_fork_ = false;
  Team lead_;               // which runs the models by itself if there are no other teams
  std::deque<Team> teams_;  // whose boosters are forks of the lead's
};

}  // namespace

std::unique_ptr<Runner> make_booster_runner(Context& context, Cohorts& cohorts) {
  return std::make_unique<BoosterRunner>(context, cohorts);
}

}  // namespace histboost
