#pragma once

#include "core/cpu/task_queues.h"
#include "core/data/binned_matrix.h"

namespace histboost::cpu {

// Consecutive rows of one page: all of them, or a part if the pages are too few to share out evenly.
struct Stripe {
  size_t page;
  size_t page_start;  // the matrix's row that is the page's first
  size_t first;       // within the page
  size_t rows;

  size_t first_row() const { return page_start + first; }  // within the matrix
};

// Which rows each node of the growing tree holds.
//
// Every stripe keeps its own list of rows, and a node is a segment of each list. Stripes can thus be partitioned on
// different threads with nothing to merge, in two bytes a row, and while their columns are in the cache.
//
// A stripe of eight rows, of which the sample leaves out 3 and 6. Partitions are stable, and stay within a segment:
//
//   the root                 [0 1 2 4 5 7] 3 6       node 0 = {begin 0, count 6}
//   rows 1, 4, 5 go left     [1 4 5][0 2 7] 3 6      node 1 = {0, 3}, node 2 = {3, 3}
//   of node 2, 0 and 7 do    [1 4 5][0 7][2] 3 6     node 3 = {3, 2}, node 4 = {5, 1}
class NodeRows {
 public:
  // Unless there are many pages, the rows are cut into equal *shares*, two for each thread. A share is one task, and
  // has a stripe in each page that it overlaps. Its thread is the same in every pass, so its rows stay in that one's
  // cache.
  NodeRows(const BinnedMatrix& matrix, size_t threads) : rows_(matrix.rows()), shares_(matrix.file ? 1 : threads) {
    constexpr size_t kLeastRows = 4096;  // that repay a task
    const size_t most = divide_up(matrix.rows(), kLeastRows);
    const size_t count = most < threads ? std::max<size_t>(1, matrix.rows() / kLeastRows)
                                        : std::min<size_t>(most / threads, 2) * threads;
    const bool by_pages = threads == 1 || matrix.pages.size() >= 8 * threads;
    const size_t step = by_pages ? matrix.layout().page_rows() : round_up(divide_up(matrix.rows(), count), 64);
    const size_t shares = std::max<size_t>(1, divide_up(matrix.rows(), step));
    first_stripes_.resize(matrix.pages.size() + 1);
    for (size_t row = 0; row < matrix.rows();) {
      const size_t first = stripes_.size();
      const size_t home = row / step * threads / shares;
      for (const size_t end = std::min(row + step, matrix.rows()); row < end; row += stripes_.back().rows) {
        const size_t p = row / matrix.layout().page_rows();
        const Page& page = matrix.pages[p];
        stripes_.push_back(
            {p, page.first_row(), row - page.first_row(), std::min(end, page.first_row() + page.rows()) - row});
        first_stripes_[p + 1] = stripes_.size();
      }
      shares_.add(home, {first, stripes_.size()});
    }
    segments_.resize(stripes_.size());
  }

  const std::vector<Stripe>& stripes() const { return stripes_; }

  // Calls body(stripe, thread) on all threads.
  template <class Body>
  void for_each_stripe(Context& context, const Body& body) {
    shares_.run(context, [&](std::pair<size_t, size_t> share, int thread) {
      for (size_t stripe = share.first; stripe < share.second; ++stripe) body(stripe, thread);
    });
  }

  // A stripe's whole list, of rows within its page. The root is the first `count`, and the rest are not in the sample.
  Span<PageRow> list(size_t stripe) const { return {&rows_[stripes_[stripe].first_row()], stripes_[stripe].rows}; }
  void set_root(size_t stripe, size_t count) { segments_[index(0, stripe)] = {0, static_cast<uint32_t>(count)}; }
  Span<PageRow> left_out(size_t stripe) const {
    const size_t sampled = segments_[index(0, stripe)].count;
    return list(stripe).subspan(sampled, stripes_[stripe].rows - sampled);
  }

  Span<PageRow> of(int32_t node, size_t stripe) const {
    const Segment segment = segments_[index(node, stripe)];
    return list(stripe).subspan(segment.begin, segment.count);
  }

  size_t count(int32_t node) const { return count(node, 0, first_stripes_.size() - 1); }
  size_t count(int32_t node, size_t first_page, size_t end_page) const {
    size_t rows = 0;
    for (size_t s = first_stripes_[first_page]; s < first_stripes_[end_page]; ++s)
      rows += segments_[index(node, s)].count;
    return rows;
  }

  void reserve_nodes(size_t nodes) {
    if (nodes <= room_) return;
    std::vector<Segment> more(2 * nodes * stripes_.size());
    for (size_t s = 0; s < stripes_.size(); ++s) std::copy_n(&segments_[s * room_], room_, &more[s * 2 * nodes]);
    segments_ = std::move(more);
    room_ = 2 * nodes;
  }

  // Gives the first `left_rows` of a node's rows in a stripe to node `left`, and the rest to `left + 1`.
  void split(int32_t node, size_t stripe, int32_t left, size_t left_rows) {
    const Segment whole = segments_[index(node, stripe)];
    const auto count = static_cast<uint32_t>(left_rows);
    segments_[index(left, stripe)] = {whole.begin, count};
    segments_[index(left + 1, stripe)] = {whole.begin + count, whole.count - count};
  }

  // Calls visit(page_start, rows) for each stripe's share of the node's `begin`th to `end`th rows.
  template <class Visit>
  void for_each_run(int32_t node, size_t begin, size_t end, const Visit& visit) const {
    for (size_t stripe = 0, passed = 0; stripe < stripes_.size() && passed < end; ++stripe) {
      const Span<PageRow> rows = of(node, stripe);
      const size_t first = std::max(begin, passed);
      const size_t last = std::min(end, passed + rows.size());
      if (first < last) visit(stripes_[stripe].page_start, rows.subspan(first - passed, last - first));
      passed += rows.size();
    }
  }

 private:
  struct Segment {
    uint32_t begin = 0;
    uint32_t count = 0;
  };

  // By stripe, so that threads write to different cache lines.
  size_t index(int32_t node, size_t stripe) const { return stripe * room_ + node; }

  Buffer<PageRow> rows_;
  std::vector<Stripe> stripes_;
  TaskQueues<std::pair<size_t, size_t>> shares_;  // their first stripes and ends
  std::vector<size_t> first_stripes_;             // of each page, and one more for the end
  std::vector<Segment> segments_;
  size_t room_ = 1;  // for nodes
};

}  // namespace histboost::cpu
