#include "core/data/sparse_rows.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace histboost {
namespace {

// A counting sort. Each row's `end` begins as its start, and moves along as the row is filled.
void regroup_page(const Layout& layout, const Page& page, uint64_t start, uint64_t* ends, uint32_t* slots) {
  std::fill_n(ends, page.rows(), 0);
  for (const Column& column : layout.columns(Storage::sparse)) {
    for (const SparseEntry& entry : page.entries(column)) ++ends[entry.row];
  }
  std::exclusive_scan(ends, ends + page.rows(), ends, start);
  for (const Column& column : layout.columns(Storage::sparse)) {
    for (const SparseEntry& entry : page.entries(column)) slots[ends[entry.row]++] = column.first_slot + entry.bin;
  }
}

}  // namespace

size_t count_entries(Span<const Page> pages) {
  size_t count = 0;
  for (const Page& page : pages) count += page.entry_count();
  return count;
}

void regroup_by_row(Context& context, const Layout& layout, Span<const Page> pages, uint64_t* starts, uint32_t* slots) {
  std::vector<uint64_t> page_starts{0};
  for (const Page& page : pages) page_starts.push_back(page_starts.back() + page.entry_count());
  starts[0] = 0;
  context.parallel_for(pages.size(), [&](size_t p, int) {
    regroup_page(layout, pages[p], page_starts[p], starts + 1 + (pages[p].first_row() - pages[0].first_row()), slots);
  });
}

}  // namespace histboost
