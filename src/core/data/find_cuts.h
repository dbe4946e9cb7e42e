#pragma once

#include "core/base/context.h"
#include "core/data/batch.h"
#include "core/data/cuts.h"

namespace histboost {

// Chooses cuts in one pass over the source. They depend on the rows alone: not on batches, containers or threads.
Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin);

}  // namespace histboost
