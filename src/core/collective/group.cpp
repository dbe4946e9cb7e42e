#include "core/collective/group.h"

#include <numeric>

#include "core/base/error.h"
#include "core/collective/session.h"

namespace histboost {

Group Group::world() {
  const session::Seat seat = session::seat();
  return {seat.rank, seat.size};
}

std::vector<Bytes> Group::exchange(const char* task, const std::vector<Bytes>& parts) const {
  return is_alone() ? parts : session::exchange(task, parts);
}

size_t Group::count_before(const char* task, size_t count) const {
  const std::vector<size_t> counts = join<size_t>(task, {&count, 1});
  return std::accumulate(counts.data(), counts.data() + rank_, size_t{0});
}

void Group::check_sizes(const char* task, const std::vector<Bytes>& parts) {
  for (size_t rank = 1; rank < parts.size(); ++rank) {
    if (parts[rank].size() != parts[0].size()) fail("Rank ", rank, " and rank 0 fell out of step while ", task, ".");
  }
}

}  // namespace histboost
