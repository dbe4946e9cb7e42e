#pragma once

// Learners that train across MPI ranks, each holding some rows or some columns. Both wrap a back end's own learner.

#include <memory>

#include "core/backend/backend.h"
#include "core/base/communicator.h"
#include "core/distributed/column_share.h"

namespace histboost::distributed {

// A learner for the rows of all the ranks, whose trees have `leaf_size` outputs. `has_missing` covers all ranks too.
std::unique_ptr<Learner> learn_by_rows(Context& context, Communicator ranks, std::unique_ptr<BinLearner> local,
                                       const Layout& layout, Span<const uint8_t> has_missing, size_t leaf_size);

// A learner for the columns of all the ranks. `margins` are those that `local` was given.
std::unique_ptr<Learner> learn_by_columns(const ColumnShare& share, std::unique_ptr<BinLearner> local,
                                          Span<double> margins);

// The margins of another set, which stay on the host.
std::unique_ptr<Margins> margins_by_columns(const ColumnShare& share, Span<double> margins);

}  // namespace histboost::distributed
