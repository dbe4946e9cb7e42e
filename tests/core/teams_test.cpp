#include "core/base/teams.h"

#include "support.h"

namespace histboost {
namespace {

TEST(Teams, NeverHaveMoreThreadsThanAreGivenOrMoreTeamsThanJobs) {
  for (const size_t threads : {1, 2, 7, 16, 128}) {
    for (const size_t jobs : {1, 3, 10, 500}) {
      for (const double cells : {100.0, 1e5, 1e8}) {
        const Teams teams = Workload{jobs, 20, 3, cells}.best_teams(threads);
        EXPECT_THAT(teams.count * teams.size, testing::AllOf(testing::Ge(1U), testing::Le(threads)));
        EXPECT_LE(teams.count, jobs);
      }
    }
  }
}

TEST(Teams, ManyJobsGetAThreadEachAndFewShareAllTheThreads) {
  const auto teams_for = [](size_t jobs) {
    const Teams teams = Workload{jobs, 20, 1, 1e7}.best_teams(16);
    return std::pair<int, int>(teams.count, teams.size);
  };
  EXPECT_EQ(teams_for(480), std::pair(16, 1));
  EXPECT_EQ(teams_for(2), std::pair(2, 8));
}

}  // namespace
}  // namespace histboost
