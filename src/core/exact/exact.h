#pragma once

#include <memory>

#include "core/backend/backend.h"
#include "core/data/sorted_columns.h"

namespace histboost::exact {

// The learner for `tree_method = "exact"`: every threshold, and scalar leaves only. It borrows its arguments.
std::unique_ptr<Learner> make_learner(Context& context, const SortedColumns& data, const TrainingTask& task);

}  // namespace histboost::exact
