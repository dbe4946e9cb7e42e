#pragma once

#include "core/data/page_writer.h"

namespace histboost {

// Adds a batch's rows to the pages.
void bin_batch(const Batch& batch, const Binning& binning, PageWriter& writer);

// Bins a source of `rows` rows in one pass.
void bin_source(Context& context, BatchSource& source, size_t rows, const Binning& binning, PageStore& store);

// The same, into a matrix that owns its pages: in memory, or if there is a `folder`, in a file there that goes with it.
BinnedMatrix bin_matrix(Context& context, BatchSource& source, size_t rows, Cuts cuts, const std::string& folder);

// Likewise, a matrix of the columns of some `parts` that have the same rows. Its `cuts` are theirs, but may differ in
// which features are kept sparse. The `hidden` features, which ascend, are missing throughout.
BinnedMatrix join_columns(Context& context, Span<const BinnedMatrix> parts, Cuts cuts, Span<const int32_t> hidden,
                          const std::string& folder);

// Writes the pages of a matrix with the same cuts and the given rows, which may repeat and come in any order.
void take_rows(Context& context, const BinnedMatrix& matrix, Span<const int32_t> rows, PageStore& store);

}  // namespace histboost
