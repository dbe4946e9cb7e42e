#pragma once

#include "core/data/batch.h"
#include "core/data/cuts.h"

namespace histboost {

constexpr size_t kDefaultMaxBin = 256;

// Chooses cuts in one pass over the source. They depend on the rows alone: not on batches, containers, threads
// or ranks.
// `weights` is empty, or for a source on the host has a whole number for each row, by which the bins are balanced.
Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin, Span<const double> weights = {});

}  // namespace histboost
