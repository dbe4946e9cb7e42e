#pragma once

// Early stopping: which round is the best so far, and when to give up on a better one.

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/math.h"
#include "core/base/span.h"

namespace histboost {

// Training ends once no metric has gained for `patience` rounds, and a further `patience_share` of those before them.
struct StoppingRule {
  double patience = 1;
  double patience_share = 0;
  // By metric. A gain does not count unless it is this share of the loss, or of all that has been gained if that is
  // less. One wild label can make up nearly all of a loss.
  std::vector<double> least_shares{0};
};

// The losses by some metrics, of which a later one decides only where those before it are tied or undefined.
struct LossRecord {
  size_t best_round = 0;
  size_t last_gain = 0;  // the round in which any metric last gained
  std::vector<double> first{}, lowest{}, best{};

  void add(const StoppingRule& rule, size_t round, std::vector<double> losses) {
    for (double& loss : losses) loss = std::isnan(loss) ? kInfinity : loss;
    if (first.empty()) *this = {round, round, losses, losses, losses};
    const auto beats = [&](size_t m, double other) {
      if (!std::isfinite(losses[m]) || !std::isfinite(other)) return losses[m] < other;
      return losses[m] + rule.least_shares[m] * smaller(std::fabs(losses[m]), larger(first[m] - losses[m], 0.0)) <
             other;
    };
    for (size_t m = 0; m < losses.size(); ++m) {
      if (beats(m, lowest[m])) lowest[m] = losses[m], last_gain = round;
    }
    const size_t deciding = std::mismatch(losses.begin(), losses.end(), best.begin()).first - losses.begin();
    if (deciding < losses.size() && beats(deciding, best[deciding])) best = losses, best_round = round;
  }

  // That at which training ends, unless there is another gain.
  double last_round(const StoppingRule& rule) const {
    return std::ceil((1 + rule.patience_share) * static_cast<double>(last_gain) + rule.patience);
  }
  bool is_over(const StoppingRule& rule, size_t round) const { return static_cast<double>(round) >= last_round(rule); }
};

}  // namespace histboost
