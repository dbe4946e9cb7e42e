#pragma once

// How to divide threads among jobs that do not wait for each other, such as the trees of a round or the models of a
// group. One thread for each job wastes nothing, but may leave threads idle. A team of several on one tree must meet a
// few times for each level, and that costs more the larger the team is.

#include <cmath>

#include "core/base/math.h"

namespace histboost {

// The most threads that speed up one tree on this many cells: 4 for 100,000, and 15 for two million.
inline size_t largest_team(double cells) { return static_cast<size_t>(smaller(std::sqrt(cells) / 100, 1e6)) + 1; }

struct Teams {
  size_t count = 1;
  size_t size = 1;
};

// Jobs of some `steps` each. A job's steps are done in order, but any team can do the next one. A step grows some
// `trees`, which a team can share out, and each tree reads the `cells` of a table.
struct Workload {
  size_t jobs;
  size_t steps;
  size_t trees;
  double cells;

  // An estimate, in units of one thread's time for one tree.
  double time_with(Teams teams) const {
    constexpr double kSerial = 0.1;  // the share of a tree's time that a team cannot divide
    const auto tree_time = [best = static_cast<double>(largest_team(cells))](double size) {
      return kSerial + (1 - kSerial) / size + (size - 1) / (best * best);
    };
    double step_time = kInfinity;
    for (size_t size = 1; size <= teams.size; ++size) {
      const auto waves = static_cast<double>(divide_up(trees, teams.size / size));
      step_time = smaller(step_time, waves * tree_time(static_cast<double>(size)));
    }
    return static_cast<double>(larger(steps, divide_up(jobs * steps, teams.count))) * step_time;
  }

  // The quickest division of the threads, and of equally quick ones that with the smallest teams.
  Teams best_teams(size_t threads) const {
    constexpr double kLeastCells = 2e4;  // in all, below which it takes longer to wake a thread than to do its share
    Teams best;
    for (size_t size = 1; size <= threads && cells * static_cast<double>(jobs * steps * trees) >= kLeastCells; ++size) {
      const Teams teams{smaller(jobs, threads / size), size};
      if (time_with(teams) < time_with(best)) best = teams;
    }
    return best;
  }
};

}  // namespace histboost
