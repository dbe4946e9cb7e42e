#pragma once

#include <cstdint>

#include "core/base/context.h"
#include "core/data/page.h"

namespace histboost {

size_t count_entries(Span<const Page> pages);

// Regroups the sparse entries of consecutive pages by row, as the histogram slots that they add to. Each row's slots
// ascend. `starts` takes one more number than there are rows, and `slots` takes count_entries(pages).
void regroup_by_row(Context& context, const Layout& layout, Span<const Page> pages, uint64_t* starts, uint32_t* slots);

}  // namespace histboost
