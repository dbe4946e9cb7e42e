#pragma once

// `coefficients` is (features + 1) x outputs, with the biases last, and `margins` is rows x outputs.

#include "core/linear/columns.h"

namespace histboost::linear {

// Adds the bias to each margin, and then each feature's term in order. Both give the same bits, so a model's training
// margins are its predictions, however many runs its rounds were spread over.
void add_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<double> margins);
void add_terms(Context& context, const Columns& columns, Span<const double> coefficients, Span<double> margins);

// Fills `terms`, which is rows x outputs x (features + 1), with each feature's term, and last the margin plus the bias.
void list_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<const double> margins,
                Span<double> terms);

}  // namespace histboost::linear
