#include "core/cpu/partition/partitioner.h"

#include <array>

#include "core/base/vectors.h"

namespace histboost::cpu {
namespace {

// A test says whether a row goes right. If its cells are bytes, of_bytes() says so for a vector of them, as bits.
template <class Cell>
struct RangeTest {
  const Cell* cells;
  Rule rule;

  bool operator()(PageRow row) const { return rule.above(cells[row]); }
#ifdef HISTBOOST_VECTORS
  HB_VECTORS uint32_t of_bytes(vec::Uint8s bins) const {
    const uint32_t left_count = smaller(rule.left_count, 256 - rule.first_left);
    const vec::Uint8s from_first = bins - static_cast<uint8_t>(rule.first_left);
    return left_count == 256 ? 0 : vec::true_lanes(vec::as<vec::Int8s>(from_first >= static_cast<uint8_t>(left_count)));
  }
#endif
};

template <class Cell>
struct SetTest {
  const Cell* cells;
  const uint32_t* set;
  size_t set_words;

  bool operator()(PageRow row) const { return has_bit(set, cells[row]); }
#ifdef HISTBOOST_VECTORS
  HB_VECTORS uint32_t of_bytes(vec::Uint8s bins) const {
    static constexpr uint8_t kBits[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    const auto place = vec::as<vec::Int8s>((bins >> 3) & 15);
    const vec::Int8s bytes = bins < 128 ? vec::look_up(&table[0], place) : vec::look_up(&table[16], place);
    return vec::true_lanes((bytes & vec::look_up(kBits, vec::as<vec::Int8s>(bins & 7))) != 0);
  }
#endif

  // The set of a column of bytes, padded to 256 bits.
  std::array<uint8_t, 32> table = [this] {
    std::array<uint8_t, 32> bytes{};
    if (sizeof(Cell) == 1) std::memcpy(bytes.data(), set, set_words * sizeof(uint32_t));
    return bytes;
  }();
};

// Rows that lie far apart each need a cache line of their own, which the processor cannot foresee. They are prefetched.
constexpr size_t kRowsAhead = 64;

bool are_scattered(Span<const PageRow> rows) {
  return rows.size() > 2 * kRowsAhead && size_t{rows[rows.size() - 1]} > rows[0] + 16 * rows.size();
}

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

// Moves the next eight rows, of which a `mask` has those that go right. That takes two stores, not sixteen.
HB_VECTORS inline void move_eight(unsigned mask, Span<PageRow> rows, PageRow* right_rows, Progress& at) {
  const auto eight = vec::load<vec::Sixteen>(&rows[at.read]);
  vec::shuffle_sixteen(&eight, kCompressions.shuffles[mask], right_rows + at.right);
  vec::shuffle_sixteen(&eight, kCompressions.shuffles[mask ^ 255], &rows[at.read - at.right]);
  at.right += __builtin_popcount(mask);
  at.read += 8;
}

// Bytes are gathered into a vector and tested together.
template <class Test>
HB_VECTORS Progress partition_eights(const Test& given, Span<PageRow> rows, PageRow* right_rows) {
  const Test goes_right = given;  // a copy that the stores cannot alias
  const size_t last_to_prefetch = are_scattered(rows) ? rows.size() - kRowsAhead - vec::kBytes : 0;
  const auto prefetch = [&](size_t first) {
    if (first >= last_to_prefetch) return;
    HB_UNROLL for (size_t i = 0; i < 8; ++i) __builtin_prefetch(goes_right.cells + rows[first + kRowsAhead + i], 0, 1);
  };
  Progress at;
  if constexpr (sizeof *goes_right.cells == 1) {
    while (at.read + vec::kBytes <= rows.size()) {
      const uint32_t mask = goes_right.of_bytes(vec::gather(goes_right.cells, &rows[at.read]));
      HB_UNROLL for (size_t lane = 0; lane < vec::kBytes; lane += 8) {
        prefetch(at.read);
        move_eight((mask >> lane) & 255, rows, right_rows, at);
      }
    }
  }
  while (at.read + 8 <= rows.size()) {
    prefetch(at.read);
    unsigned mask = 0;
    HB_UNROLL for (size_t i = 1; i <= 8; ++i) mask = 2 * mask + goes_right(rows[at.read + 8 - i]);
    move_eight(mask, rows, right_rows, at);
  }
  return at;
}

#endif

// Returns the number of rows that go left. `right_rows` is scratch for as many as there are rows.
template <class Test>
size_t partition_by([[maybe_unused]] Simd simd, const Test& goes_right, Span<PageRow> rows, PageRow* right_rows) {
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

// Adds to each row's margin the value of its side, left and then right. Several rows are read before any is written,
// since a load may have to wait for the stores before it.
template <class Test>
void add_by_side(const Test& goes_right, Span<const PageRow> rows, std::array<double, 2> values, double* margins) {
  constexpr size_t kTogether = 8;
  size_t i = 0;
  for (; i + kTogether <= rows.size(); i += kTogether) {
    const size_t later = std::min(i + kRowsAhead / 2, rows.size() - kTogether);
    std::array<double, kTogether> sums;
    std::array<size_t, kTogether> own;
    HB_UNROLL for (size_t k = 0; k < kTogether; ++k) {
      __builtin_prefetch(goes_right.cells + rows[later + k], 0, 1);
      own[k] = rows[i + k];
      sums[k] = margins[own[k]] + values[goes_right(rows[i + k])];
    }
    HB_UNROLL for (size_t k = 0; k < kTogether; ++k) margins[own[k]] = sums[k];
  }
  for (; i < rows.size(); ++i) margins[rows[i]] += values[goes_right(rows[i])];
}

template <class Cell, class Kernel>
void with_dense_test(const Page& page, const Column& column, Rule rule, const uint32_t* sets, const Kernel& kernel) {
  const Cell* cells = page.cells<Cell>(column);
  if (rule.is_categorical()) return kernel(SetTest<Cell>{cells, sets + rule.set, bit_words(column.slots())});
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
  if (column.storage == Storage::bytes) return with_dense_test<uint8_t>(page, column, rule, sets, kernel);
  if (column.storage == Storage::words) return with_dense_test<uint16_t>(page, column, rule, sets, kernel);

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
  with_test(page, rule, sets, rows,
            [&](const auto& test) { left = partition_by(simd_, test, rows, right_rows_.data()); });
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
              [&](const auto& goes_right) { add_by_side(goes_right, own, values, margins); });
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
