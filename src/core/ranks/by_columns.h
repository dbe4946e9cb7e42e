#pragma once

#include <memory>

#include "core/backend/backend.h"
#include "core/ranks/column_share.h"

namespace histboost::ranks {

// A learner for the columns of all the ranks. `margins` are those that `local` was given.
std::unique_ptr<Learner> learn_by_columns(const ColumnShare& share, std::unique_ptr<BinLearner> local,
                                          Span<double> margins);

// The margins of another set, which stay on the host.
std::unique_ptr<Margins> follow_by_columns(const ColumnShare& share, Span<double> margins);

}  // namespace histboost::ranks
