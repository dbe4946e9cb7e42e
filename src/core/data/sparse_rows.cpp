#include "core/data/sparse_rows.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace histboost {
namespace {

// A counting sort. Each row's `end` begins as its start, and moves along as the row is filled.
void regroup(const Layout& layout, const Page& page, Span<const uint32_t> numbers, uint64_t start, uint64_t* ends,
             uint32_t* slots) {
  std::fill_n(ends, page.rows(), 0);
  for (const Column& column : layout.columns(Storage::sparse)) {
    for (const SparseEntry& entry : page.entries(column)) ++ends[entry.row];
  }
  std::exclusive_scan(ends, ends + page.rows(), ends, start);
  for (const Column& column : layout.columns(Storage::sparse)) {
    for (const SparseEntry& entry : page.entries(column)) {
      const uint32_t slot = column.first_slot + entry.bin;
      slots[ends[entry.row]++ - start] = numbers.empty() ? slot : numbers[slot];
    }
  }
}

}  // namespace

SparseRows::SparseRows(Context& context, const BinnedMatrix& matrix, Span<const uint32_t> numbers)
    : starts_(matrix.rows() + 1) {
  std::vector<uint64_t> page_starts{0};
  for (const Page& page : matrix.pages) page_starts.push_back(page_starts.back() + page.entry_count());
  starts_[0] = 0;
  slots_ = Scratch<uint32_t>(matrix, page_starts.back());
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    const PageLease page(matrix, p);
    slots_.fill(page_starts[p], page->entry_count(), [&](uint32_t* slots) {
      regroup(matrix.layout(), *page, numbers, page_starts[p], &starts_[page->first_row() + 1], slots);
    });
  });
}

}  // namespace histboost
