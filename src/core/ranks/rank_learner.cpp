#include "core/ranks/rank_learner.h"

#include "core/collective/message.h"

namespace histboost::ranks {

void RankLearner::choose_splits(Span<Family> families) const {
  const auto for_each_best = [&](const auto& visit) {
    for (Family& family : families) {
      for (int member = 0; member < family.size(); ++member) visit(family.members[member].best);
    }
  };
  Message own;
  for_each_best([&](const Split& best) { own.put(Candidate(best), best.right_bins, best.lefts); });
  for (const Bytes part : group_.gather("choosing splits", own.bytes())) {
    MessageReader theirs(part);
    for_each_best([&](Split& best) {
      Candidate candidate;
      std::vector<uint32_t> right_bins;
      std::vector<Sums> lefts;
      theirs.take(candidate, right_bins, lefts);
      if (candidate.beats(best)) best = {candidate, std::move(right_bins), std::move(lefts), std::nullopt};
    });
  }
}

}  // namespace histboost::ranks
