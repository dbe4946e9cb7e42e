#pragma once

// Work on margins that training and prediction share.

#include "core/backend/backend.h"
#include "core/predict/compiled_forest.h"

namespace histboost {

std::unique_ptr<Backend> make_backend(Context& context);

// Fills `margins` (rows x outputs) with the rows' own base margins if they have any, and otherwise with `start`.
void start_margins(Context& context, Span<const double> start, Span<const double> base_margins, Span<double> margins);

// These add trees to margins, on the context's device. The batch is one that the forest has narrowed.
void add_trees(Context& context, const BinnedForest& forest, const BinnedMatrix& matrix, Span<double> margins);
void add_trees(Context& context, const CompiledForest& forest, const Batch& batch, Span<double> margins);
void add_trees(Context& context, const ForEachTree& trees, size_t features, BatchSource& source, size_t rows,
               Span<double> margins);

// The value that a sparse batch leaves out, for a CompiledForest.
std::optional<double> absent_value(const Batch& batch);

// Calls change(batch, part) with each batch of a source of `rows` rows, and its rows of `margins` (rows x outputs).
void for_each_batch(BatchSource& source, size_t rows, Span<double> margins,
                    const std::function<void(const Batch&, Span<double>)>& change);

// Has the tree add the number of the row's leaf to an output.
void number_leaves(Tree& tree, int32_t output);

void warn_of_other_cuts(Context& context, const std::string& data);
[[noreturn]] void fail_for_lack_of_values(const std::string& user, const std::string& data);

}  // namespace histboost
