#pragma once

#include <memory>

#include "core/backend/backend.h"
#include "core/collective/group.h"

namespace histboost::ranks {

// A learner for the rows of all the ranks, whose trees have `width` outputs. `has_missing` speaks for them all too.
std::unique_ptr<Learner> learn_by_rows(Context& context, Group group, std::unique_ptr<BinLearner> local,
                                       const Layout& layout, Span<const uint8_t> has_missing, size_t width);

}  // namespace histboost::ranks
