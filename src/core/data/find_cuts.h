#pragma once

#include "core/data/column_sketch.h"

namespace histboost {

constexpr size_t kDefaultMaxBin = 256;

// Chooses cuts in one pass over the source. They depend on the rows alone: not on batches, containers, threads
// or ranks.
// `weights` is empty, or for a source on the host has a whole number for each row, by which the bins are balanced.
Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin, Span<const double> weights = {});

// The rest are its steps, for a caller that sketches each feature by itself.

// The missing bin comes on top of `max_bin`, except where that would widen every cell.
size_t value_bins(size_t max_bin);

// The most values of a feature that its cuts are chosen from. That is hundreds for each of the `bins`, unless the
// features are so many that their samples would fill memory.
size_t sample_limit(size_t features, size_t bins);

// Decides which features are to be kept sparse, too.
Cuts assemble_cuts(const Schema& schema, std::vector<ColumnSketch::Summary> summaries, size_t rows);

}  // namespace histboost
