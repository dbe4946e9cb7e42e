#include "core/data/sparse_rows.h"

namespace histboost {
namespace {

// Some of a page's rows, with the entries that each sparse column has for them.
struct Band {
  Band(const Layout& layout, const Page& page, size_t from, size_t to) : begin(from), end(to) {
    for (const Column& column : layout.columns(Storage::sparse)) {
      const Span<const SparseEntry> all = page.entries(column);
      const auto before = [&](size_t row) -> size_t { return page.find_entry(column, row) - all.begin(); };
      const size_t first = begin == 0 ? 0 : before(begin);
      const size_t count = (end == page.rows() ? all.size() : before(end)) - first;
      if (count > 0) columns.push_back({column.first_slot, all.subspan(first, count)});
      entries_before += first;
      entries += count;
    }
  }

  size_t begin;
  size_t end;
  size_t entries_before = 0;
  size_t entries = 0;
  std::vector<std::pair<uint32_t, Span<const SparseEntry>>> columns;  // with their first slots
};

// Bands keep the scattered writes within the cache and the threads busy, but each must search every column.
size_t band_rows(const Layout& layout, const Page& page) {
  const size_t per_column = page.entry_count() / (layout.columns(Storage::sparse).size() + 1);
  return divide_up(page.rows(), std::clamp<size_t>(per_column / 16, 1, 8));
}

// A counting sort. The `ends` are by the page's rows: each begins as the row's start, and moves along as it is filled.
template <class Slot>
void regroup(const Band& band, Span<const uint32_t> numbers, uint64_t start, uint64_t* ends, Slot* slots) {
  std::fill(ends + band.begin, ends + band.end, 0);
  for (const auto& column : band.columns) {
    for (const SparseEntry& entry : column.second) ++ends[entry.row];
  }
  std::exclusive_scan(ends + band.begin, ends + band.end, ends + band.begin, start);
  for (const auto& [first_slot, entries] : band.columns) {
    for (const SparseEntry& entry : entries) {
      const uint32_t slot = first_slot + entry.bin;
      slots[ends[entry.row]++ - start] = static_cast<Slot>(numbers.empty() ? slot : numbers[slot]);
    }
  }
}

}  // namespace

SparseRows::SparseRows(Context& context, const BinnedMatrix& matrix, Span<const uint32_t> numbers)
    : starts_(matrix.rows() + 1) {
  struct Task {
    size_t page;
    uint64_t page_start;
    size_t begin;
    size_t end;
  };
  std::vector<Task> tasks;
  uint64_t entries = 0;
  for (size_t p = 0; p < matrix.pages.size(); entries += matrix.pages[p++].entry_count()) {
    const size_t rows = matrix.pages[p].rows();
    const size_t step = band_rows(matrix.layout(), matrix.pages[p]);
    for (size_t begin = 0; begin < rows; begin += step)
      tasks.push_back({p, entries, begin, std::min(rows, begin + step)});
  }
  starts_[0] = 0;
  const bool are_short = !numbers.empty() && *std::max_element(numbers.begin(), numbers.end()) <= UINT16_MAX;
  if (are_short) short_slots_ = {matrix, entries};
  if (!are_short) slots_ = {matrix, entries};
  context.parallel_for(tasks.size(), [&](size_t t, int) {
    const PageLease page(matrix, tasks[t].page);
    const Band band(matrix.layout(), *page, tasks[t].begin, tasks[t].end);
    const uint64_t start = tasks[t].page_start + band.entries_before;
    const auto write = [&](auto* slots) { regroup(band, numbers, start, &starts_[page->first_row() + 1], slots); };
    are_short ? short_slots_.fill(start, band.entries, write) : slots_.fill(start, band.entries, write);
  });
}

}  // namespace histboost
