#pragma once

#include "core/data/page_store.h"

namespace histboost {

// Writes the pages of a matrix with the same cuts and the given rows, which may repeat and come in any order.
void take_rows(Context& context, const BinnedMatrix& matrix, Span<const int32_t> rows, PageStore& store);

}  // namespace histboost
