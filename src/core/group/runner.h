#pragma once

// The ways in which a group's models can be run. They all give the same bits.

#include "core/backend/batch.h"
#include "core/boost/cohort.h"

namespace histboost {

// Some rounds for one of a group's models.
struct Turn {
  size_t model;
  size_t rounds;
};

// Which rounds of a turn are scored. With `remembered`, each is, and the margins after each can be kept afterwards.
enum class Scoring { last, each, remembered };

// For each turn: by round, then by evaluator, then by metric.
using TurnScores = std::vector<std::vector<double>>;

// A group's cohorts, and where each of its models is among them.
class Cohorts : public std::deque<Cohort> {
 public:
  // Numbers the models of the last `count` cohorts. They are dealt out in turn, so those of one setting come together.
  void number_models(size_t count) {
    for (size_t i = 0; i < count * back().trainees.size(); ++i)
      places_.emplace_back(size() - count + i % count, i / count);
  }

  size_t models() const { return places_.size(); }
  size_t cohort_of(size_t model) const { return places_.at(model).first; }
  size_t place_of(size_t model) const { return places_.at(model).second; }
  Trainee& trainee(size_t model) { return (*this)[cohort_of(model)].trainees.at(place_of(model)); }
  bool are_all(bool (*test)(const Trainee&)) const {
    return std::all_of(begin(), end(),
                       [&](const Cohort& own) { return std::all_of(own.trainees.begin(), own.trainees.end(), test); });
  }
  Span<double> margins_of(size_t set, size_t model) const {
    return (*this)[cohort_of(model)].margins_of(set, place_of(model));
  }

 private:
  std::vector<std::pair<size_t, size_t>> places_;
};

class Runner {
 public:
  virtual ~Runner() = default;

  virtual bool is_batch() const { return false; }
  // How many models keep it busy.
  virtual size_t models_at_once() const = 0;
  // The most rounds in a turn, or 0 if it can no longer run these models.
  virtual size_t most_rounds(Scoring scoring) const = 0;
  // A model may have only one of the turns.
  virtual TurnScores run(Span<const Turn> turns, Scoring scoring) = 0;

  // Brings them up to date in the cohort.
  virtual Span<const double> margins(size_t set, size_t model) = 0;

  // Keeps the margins of some models' held-out rows: the latest, or any from the last call if that was `remembered`.
  virtual void keep_held_out(Span<const Moment> moments) = 0;
  // Gives up those that were last kept: held-out rows x outputs.
  virtual std::vector<double> take_held_out(size_t model) = 0;
};

// A runner whose margins are on the host after each round.
class HostRunner : public Runner {
 public:
  size_t most_rounds(Scoring scoring) const override {
    constexpr size_t kMostCells = size_t{1} << 25;  // of remembered margins
    if (scoring != Scoring::remembered) return SIZE_MAX;
    const size_t cells = cohorts_.front().trainees[0].held_out.size() * cohorts_.front().outputs() * models_at_once();
    return std::clamp<size_t>(kMostCells / larger<size_t>(cells, 1), 1, 64);
  }

  void keep_held_out(Span<const Moment> moments) override {
    for (const auto [model, rounds_ago] : moments) {
      if (history_[model].empty()) remember_round(context_, model, margins(0, model));
      kept_[model] = std::move(history_[model].at(history_[model].size() - 1 - rounds_ago));
    }
  }

  std::vector<double> take_held_out(size_t model) override { return std::move(kept_[model]); }

 protected:
  HostRunner(Context& context, Cohorts& cohorts)
      : context_(context), cohorts_(cohorts), history_(cohorts.models()), kept_(cohorts.models()) {}

  void forget_rounds() {
    for (auto& rounds : history_) rounds.clear();
  }

  void remember_round(Context& context, size_t model, Span<const double> margins) {
    take_rows(context, margins, cohorts_.front().info(0).rows, cohorts_.trainee(model).held_out,
              history_[model].emplace_back());
  }

  Context& context_;
  Cohorts& cohorts_;

 private:
  // The margins of each model's held-out rows: after each round of the last call, and those that were kept.
  std::vector<std::vector<std::vector<double>>> history_;
  std::vector<std::vector<double>> kept_;
};

// Boosters, side by side on teams of threads where they can fork, and otherwise one after another.
std::unique_ptr<Runner> make_booster_runner(Context& context, Cohorts& cohorts);

// One batch on a GPU. Null unless the models suit one.
std::unique_ptr<Runner> make_batch_runner(Context& context, Cohorts& cohorts);

// A batch that only grows the trees, for objectives that need the host in each round. Null unless the models suit one.
std::unique_ptr<Runner> make_assisted_runner(Context& context, Cohorts& cohorts);

}  // namespace histboost
