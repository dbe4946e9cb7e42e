#pragma once

#include <memory>

#include "core/backend/backend.h"
#include "core/data/sorted_columns.h"

namespace histboost::exact {

// A learner that tries every threshold, by one pass along each sorted column a step. Its trees have one output.
// It borrows its arguments.
std::unique_ptr<Learner> make_learner(Context& context, const SortedColumns& data, const TrainingTask& task);

}  // namespace histboost::exact
