#include "core/distributed/learner.h"

#include "core/collective/message.h"

namespace histboost::distributed {

void DistributedLearner::choose_splits(Span<SiblingPair> pairs) const {
  const auto for_each_best = [&](const auto& visit) {
    for (SiblingPair& pair : pairs) {
      for (int sibling = 0; sibling < pair.size(); ++sibling) visit(pair.searches[sibling].best);
    }
  };
  Message own;
  for_each_best([&](const Split& best) { own.put(Candidate(best), best.right_bins, best.lefts); });
  for (const Bytes part : ranks_.gather("choosing splits", own.bytes())) {
    MessageReader theirs(part);
    for_each_best([&](Split& best) {
      Candidate candidate;
      std::vector<uint32_t> right_bins;
      std::vector<GradientSum> lefts;
      theirs.take(candidate, right_bins, lefts);
      if (candidate.beats(best)) best = {candidate, std::move(right_bins), std::move(lefts), std::nullopt};
    });
  }
}

}  // namespace histboost::distributed
