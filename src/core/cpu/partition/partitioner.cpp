#include "core/cpu/partition/partitioner.h"

#include <array>

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

template <class Cell>
struct RangeTest {
  const Cell* cells;
  Rule rule;

  bool operator()(PageRow row) const { return rule.above(cells[row]); }
};

template <class Cell>
struct SetTest {
  const Cell* cells;
  const uint32_t* set;

  bool operator()(PageRow row) const { return has_bit(set, cells[row]); }
};

// Rows that lie far apart each need a cache line of their own, which the processor cannot foresee. They are prefetched.
constexpr size_t kRowsAhead = 32;

// How far a partition has got. The left rows collect in place, behind the rows still to be read.
struct Progress {
  size_t read = 0;
  size_t right = 0;
};

#ifdef HISTBOOST_VECTORS

// For each 8-bit mask, the byte shuffle that moves the chosen 16-bit lanes to the front.
struct Compressions {
  alignas(16) uint8_t shuffles[256][16] = {};

  constexpr Compressions() {
    for (int mask = 0; mask < 256; ++mask) {
      for (int byte = 0, next = 0; byte < 16; ++byte) {
        if (((mask >> (byte / 2)) & 1) != 0) shuffles[mask][next++] = static_cast<uint8_t>(byte);
      }
    }
  }
};

inline constexpr Compressions kCompressions;

// Eight rows at a time, which takes two stores where one at a time takes sixteen.
template <class Test>
HB_VECTORS Progress partition_eights(Test goes_right, Span<PageRow> rows, PageRow* right_rows) {
  const bool are_scattered = rows.size() > 2 * kRowsAhead && size_t{rows[rows.size() - 1]} > rows[0] + 8 * rows.size();
  const size_t last_to_prefetch = are_scattered ? rows.size() - kRowsAhead - 8 : 0;
  Progress at;
  for (; at.read + 8 <= rows.size(); at.read += 8) {
    const PageRow* next = &rows[at.read];
    if (at.read < last_to_prefetch) {
      HB_UNROLL for (size_t i = 0; i < 8; ++i) __builtin_prefetch(goes_right.cells + next[kRowsAhead + i], 0, 1);
    }
    unsigned mask = 0;
#pragma GCC unroll 8
    for (int i = 7; i >= 0; --i) mask = 2 * mask + goes_right(next[i]);
    vec::shuffle_sixteen(next, kCompressions.shuffles[mask], right_rows + at.right);
    vec::shuffle_sixteen(next, kCompressions.shuffles[mask ^ 255], &rows[at.read - at.right]);
    at.right += __builtin_popcount(mask);
  }
  return at;
}

#endif

// Returns the number of rows that go left. `right_rows` is scratch for as many as there are rows.
template <class Test>
size_t partition_by([[maybe_unused]] Simd simd, Test goes_right, Span<PageRow> rows, PageRow* right_rows) {
  Progress at;
#ifdef HISTBOOST_VECTORS
  if (simd >= Simd::vectors) at = partition_eights(goes_right, rows, right_rows);
#endif
  for (; at.read < rows.size(); ++at.read) {
    const PageRow row = rows[at.read];
    rows[at.read - at.right] = row;
    right_rows[at.right] = row;
    at.right += goes_right(row);
  }
  std::copy_n(right_rows, at.right, rows.end() - at.right);
  return rows.size() - at.right;
}

// Adds to each row's margin the value of its side, left and then right.
template <class Test>
void add_by_side(Test goes_right, Span<const PageRow> rows, std::array<double, 2> values, double* margins) {
  size_t i = 0;
  for (; i + kRowsAhead < rows.size(); ++i) {
    __builtin_prefetch(goes_right.cells + rows[i + kRowsAhead], 0, 1);
    __builtin_prefetch(margins + rows[i + kRowsAhead], 1, 1);
    margins[rows[i]] += values[goes_right(rows[i])];
  }
  for (; i < rows.size(); ++i) margins[rows[i]] += values[goes_right(rows[i])];
}

template <class Cell, class Kernel>
void with_dense_test(const Cell* cells, Rule rule, const uint32_t* sets, const Kernel& kernel) {
  if (rule.is_categorical()) return kernel(SetTest<Cell>{cells, sets + rule.set});
  kernel(RangeTest<Cell>{cells, rule});
}

}  // namespace

RowPartitioner::RowPartitioner(const Layout& layout, size_t max_rows, Simd simd)
    : layout_(layout),
      simd_(simd),
      right_rows_(max_rows),
      marks_(layout.columns(Storage::sparse).empty() ? 0 : max_rows) {}

// Calls kernel(test), where test(row) says whether a row goes right.
template <class Kernel>
void RowPartitioner::with_test(const Page& page, const Rule& rule, const uint32_t* sets, Span<const PageRow> rows,
                               const Kernel& kernel) {
  const Column& column = layout_.column_of(rule.feature);
  if (column.storage == Storage::bytes) return with_dense_test(page.cells<uint8_t>(column), rule, sets, kernel);
  if (column.storage == Storage::words) return with_dense_test(page.cells<uint16_t>(column), rule, sets, kernel);

  // A sparse column becomes a dense one of marks, by way of its entries or of the rows, whichever are much fewer.
  const Span<const SparseEntry> entries = page.entries(column);
  const bool default_right = rule.goes_right(column.default_bin, sets);
  uint8_t* marks = marks_.data();
  const auto mark = [&](SparseEntry entry) { marks[entry.row] = rule.goes_right(entry.bin, sets) != default_right; };
  const RangeTest<uint8_t> test{marks, Rule::numeric(0, default_right ? 1 : 0, !default_right)};
  if (entries.size() < 32 * rows.size()) {
    for (const SparseEntry entry : entries) mark(entry);
    kernel(test);
    for (const SparseEntry entry : entries) marks[entry.row] = 0;
    return;
  }
  for (const PageRow row : rows) {
    const SparseEntry* found = page.find_entry(column, row);
    if (found != entries.end() && found->row == row) mark(*found);
  }
  kernel(test);
  for (const PageRow row : rows) marks[row] = 0;
}

size_t RowPartitioner::partition(const Page& page, const Rule& rule, const uint32_t* sets, Span<PageRow> rows) {
  size_t left = 0;
  if (rows.empty()) return left;
  with_test(page, rule, sets, rows, [&](auto test) { left = partition_by(simd_, test, rows, right_rows_.data()); });
  return left;
}

size_t RowPartitioner::partition(const uint8_t* sides, Span<PageRow> rows) {
  return partition_by(simd_, RangeTest<uint8_t>{sides, Rule::by_side()}, rows, right_rows_.data());
}

// Partitions the rows from `node` down, until finish(node, rows) returns true, as it must at a leaf.
template <class Finish>
void RowPartitioner::walk(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows,
                          const Finish& finish) {
  pending_.assign(1, {node, rows});
  while (!pending_.empty()) {
    const Pending at = pending_.back();
    pending_.pop_back();
    if (finish(at.node, at.rows)) continue;
    const BinnedNode& here = forest.nodes[at.node];
    const size_t left = partition(page, here.rule, forest.sets.data(), at.rows);
    if (left < at.rows.size()) pending_.push_back({here.right, at.rows.subspan(left, at.rows.size() - left)});
    if (left > 0) pending_.push_back({here.left, at.rows.subspan(0, left)});
  }
}

void RowPartitioner::add_leaf_values(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows,
                                     double* margins, size_t stride) {
  walk(page, forest, node, rows, [&](int32_t at, Span<PageRow> own) {
    const BinnedNode& here = forest.nodes[at];
    if (here.is_leaf()) {
      for (size_t k = 0; k < forest.leaf_size; ++k) {
        const double value = forest.value(at, k);
        for (const PageRow row : own) margins[k * stride + row] += value;
      }
      return true;
    }
    // The last split need not move the rows.
    if (forest.leaf_size > 1 || !forest.nodes[here.left].is_leaf() || !forest.nodes[here.right].is_leaf()) return false;
    const std::array<double, 2> values{forest.nodes[here.left].value, forest.nodes[here.right].value};
    with_test(page, here.rule, forest.sets.data(), own,
              [&](auto goes_right) { add_by_side(goes_right, own, values, margins); });
    return true;
  });
}

void RowPartitioner::find_leaves(const Page& page, const BinnedForest& forest, Span<PageRow> rows, int32_t* leaves) {
  walk(page, forest, 0, rows, [&](int32_t at, Span<PageRow> own) {
    if (!forest.nodes[at].is_leaf()) return false;
    for (const PageRow row : own) leaves[row] = at;
    return true;
  });
}

}  // namespace histboost::cpu
