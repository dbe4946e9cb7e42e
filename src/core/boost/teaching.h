#pragma once

// Moves the leaves of a small forest towards a larger one's margins. See R/autoboost-leaves.R.

#include <vector>

#include "core/base/span.h"

namespace histboost {

// Returns the step of each of a tree's `nodes` for one output, and takes it off the `gaps` of that leaf's rows. It is a
// third of their weighted mean, or less if they are few. The weights have a mean of 1.
inline std::vector<double> step_leaves(size_t nodes, Span<const double> leaves, Span<const double> weights,
                                       Span<double> gaps) {
  std::vector<double> steps(nodes), totals(nodes);
  for (size_t row = 0; row < leaves.size(); ++row) {
    const auto leaf = static_cast<uint32_t>(leaves[row]);
    steps.at(leaf) += weights[row] * gaps[row];
    totals[leaf] += weights[row];
  }
  for (size_t node = 0; node < nodes; ++node) steps[node] = static_cast<float>(steps[node] / (totals[node] + 3) / 3);
  for (size_t row = 0; row < leaves.size(); ++row) gaps[row] -= steps[static_cast<uint32_t>(leaves[row])];
  return steps;
}

}  // namespace histboost
