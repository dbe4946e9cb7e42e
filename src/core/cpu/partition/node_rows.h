#pragma once

#include "core/data/binned_matrix.h"

namespace histboost::cpu {

// Which rows each node of the growing tree holds.
//
// Every page keeps its own list of rows, and a node is a segment of each list. Pages can thus be partitioned on
// different threads with nothing to merge, in two bytes a row, and while their columns are in the cache.
//
// A page of eight rows, of which the sample leaves out 3 and 6. Partitions are stable, and stay within a segment:
//
//   the root                 [0 1 2 4 5 7] 6 3       node 0 = {begin 0, count 6}
//   rows 1, 4, 5 go left     [1 4 5][0 2 7] 6 3      node 1 = {0, 3}, node 2 = {3, 3}
//   of node 2, 0 and 7 do    [1 4 5][0 7][2] 6 3     node 3 = {3, 2}, node 4 = {5, 1}
class NodeRows {
 public:
  explicit NodeRows(const BinnedMatrix& matrix)
      : pages_(matrix.pages), rows_(matrix.rows()), segments_(pages_.size()) {}

  // A page's whole list. The root is its first `count` rows, and the rest are those left out of the sample.
  Span<PageRow> list(size_t page) const { return {&rows_[pages_[page].first_row()], pages_[page].rows()}; }
  void set_root(size_t page, size_t count) { segments_[page] = {0, static_cast<uint32_t>(count)}; }
  Span<PageRow> left_out(size_t page) const {
    return list(page).subspan(segments_[page].count, pages_[page].rows() - segments_[page].count);
  }

  Span<PageRow> of(int32_t node, size_t page) const {
    const Segment segment = segments_[index(node, page)];
    return list(page).subspan(segment.begin, segment.count);
  }

  size_t count(int32_t node) const { return count(node, 0, pages_.size()); }
  size_t count(int32_t node, size_t first_page, size_t end_page) const {
    size_t rows = 0;
    for (size_t page = first_page; page < end_page; ++page) rows += segments_[index(node, page)].count;
    return rows;
  }

  void reserve_nodes(size_t nodes) { segments_.resize(std::max(segments_.size(), nodes * pages_.size())); }

  // Gives the first `left_rows` of a node's rows in a page to node `left`, and the rest to `left + 1`.
  void split(int32_t node, size_t page, int32_t left, size_t left_rows) {
    const Segment whole = segments_[index(node, page)];
    const auto count = static_cast<uint32_t>(left_rows);
    segments_[index(left, page)] = {whole.begin, count};
    segments_[index(left + 1, page)] = {whole.begin + count, whole.count - count};
  }

  // Calls visit(first_row, rows) for each page's share of the node's `begin`th to `end`th rows.
  template <class Visit>
  void for_each_run(int32_t node, size_t begin, size_t end, const Visit& visit) const {
    for (size_t page = 0, passed = 0; page < pages_.size() && passed < end; ++page) {
      const Span<PageRow> rows = of(node, page);
      const size_t first = std::max(begin, passed);
      const size_t last = std::min(end, passed + rows.size());
      if (first < last) visit(pages_[page].first_row(), rows.subspan(first - passed, last - first));
      passed += rows.size();
    }
  }

 private:
  struct Segment {
    uint32_t begin = 0;
    uint32_t count = 0;
  };

  size_t index(int32_t node, size_t page) const { return node * pages_.size() + page; }

  const std::vector<Page>& pages_;
  Buffer<PageRow> rows_;
  std::vector<Segment> segments_;
};

}  // namespace histboost::cpu
