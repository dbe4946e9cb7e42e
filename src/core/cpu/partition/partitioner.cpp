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

// A partition first finds every row's side, as a bit, and only then moves the rows. Many virtual machines let no load
// pass a store whose address is not yet known, so in a single pass each test would wait for the one before.
constexpr size_t kWordRows = 32;

#ifdef HISTBOOST_VECTORS

// Finds the sides of at least kWordRows rows. bytes_at(i) is a vector of their cells from the ith on.
template <class Test, class BytesAt>
HB_VECTORS void test_vectors(const Test& goes_right, size_t count, const BytesAt& bytes_at, uint32_t* sides) {
  const auto word_at = [&](size_t first) HB_VECTORS {
    uint32_t word = 0;
    HB_UNROLL for (size_t i = 0; i < kWordRows; i += vec::kBytes) word |= goes_right.of_bytes(bytes_at(first + i)) << i;
    return word;
  };
  for (size_t first = 0; first + kWordRows <= count; first += kWordRows) *sides++ = word_at(first);
  if (count % kWordRows != 0) *sides = word_at(count - kWordRows) >> (kWordRows - count % kWordRows);
}

template <class Test>
HB_VECTORS __attribute__((flatten)) void test_bytes(const Test& given, Span<const PageRow> rows, uint32_t* sides) {
  const Test goes_right = given;  // a copy that the stores cannot alias
  const uint8_t* cells = goes_right.cells;
  const auto run_at = [run = cells + rows[0]](size_t i) HB_VECTORS { return vec::load<vec::Uint8s>(run + i); };
  const auto gather_at = [&](size_t i) HB_VECTORS { return vec::gather(cells, &rows[i]); };
  const bool are_consecutive = rows[0] + rows.size() == rows[rows.size() - 1] + size_t{1};
  are_consecutive ? test_vectors(goes_right, rows.size(), run_at, sides)
                  : test_vectors(goes_right, rows.size(), gather_at, sides);
}

#endif

// Writes a bit for each listed row, which is set if it goes right. The rest of the last word is clear.
template <class Test>
void find_sides([[maybe_unused]] Simd simd, const Test& goes_right, Span<const PageRow> rows, uint32_t* sides) {
#ifdef HISTBOOST_VECTORS
  if constexpr (sizeof *goes_right.cells == 1) {
    if (simd >= Simd::vectors && rows.size() >= kWordRows) return test_bytes(goes_right, rows, sides);
  }
#endif
  for (size_t first = 0; first < rows.size(); first += kWordRows) {
    uint32_t word = 0;
#pragma GCC unroll 4
    for (size_t i = std::min(first + kWordRows, rows.size()); i > first; --i) word = 2 * word + goes_right(rows[i - 1]);
    *sides++ = word;
  }
}

// How far the rows have been moved. The left ones collect in place, behind those still to be read.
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

HB_VECTORS Progress move_eights(const uint32_t* sides, Span<PageRow> rows, PageRow* right_rows) {
  Progress at;
  while (at.read + kWordRows <= rows.size()) {
    const uint32_t word = *sides++;
    HB_UNROLL for (size_t i = 0; i < kWordRows; i += 8) move_eight((word >> i) & 255, rows, right_rows, at);
  }
  while (at.read + 8 <= rows.size()) move_eight((*sides >> at.read % kWordRows) & 255, rows, right_rows, at);
  return at;
}

#endif

#ifdef HISTBOOST_X86

// AVX-512 compresses a word's rows in one instruction, and its masks leave no remainder.
HB_AVX512 Progress move_words(const uint32_t* sides, Span<PageRow> rows, PageRow* right_rows) {
  size_t right = 0;
  for (size_t read = 0; read < rows.size(); read += kWordRows) {
    const uint32_t word = *sides++;
    const uint32_t present = _bzhi_u32(UINT32_MAX, static_cast<uint32_t>(std::min(kWordRows, rows.size() - read)));
    const __m512i some = _mm512_maskz_loadu_epi16(present, &rows[read]);
    _mm512_storeu_si512(right_rows + right, _mm512_mask_compress_epi16(some, word, some));
    _mm512_mask_storeu_epi16(&rows[read - right], present, _mm512_mask_compress_epi16(some, ~word, some));
    right += __builtin_popcount(word);
  }
  return {rows.size(), right};
}

#endif

// Several rows are read before any is written, since a load may have to wait for the stores before it.
void set_rows(Span<const PageRow> rows, int32_t leaf, int32_t* leaves) {
  constexpr size_t kTogether = 8;
  const auto set_from = [&](size_t first) {
    std::array<size_t, kTogether> own;
    HB_UNROLL for (size_t k = 0; k < kTogether; ++k) own[k] = rows[first + k];
    HB_UNROLL for (const size_t row : own) leaves[row] = leaf;
  };
  for (size_t first = 0; first + kTogether < rows.size(); first += kTogether) set_from(first);
  if (rows.size() >= kTogether) return set_from(rows.size() - kTogether);
  for (const size_t row : rows) leaves[row] = leaf;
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
      right_rows_(max_rows + kWordRows),
      sides_(divide_up(max_rows, kWordRows)),
      leaves_(max_rows),
      marks_(layout.columns(Storage::sparse).empty() ? 0 : max_rows) {}

void RowPartitioner::test(const Page& page, const Rule& rule, const uint32_t* sets, Span<const PageRow> rows) {
  const auto kernel = [&](const auto& goes_right) { find_sides(simd_, goes_right, rows, sides_.data()); };
  const Column& column = layout_.column_of(rule.feature);
  if (column.storage == Storage::bytes) return with_dense_test<uint8_t>(page, column, rule, sets, kernel);
  if (column.storage == Storage::words) return with_dense_test<uint16_t>(page, column, rule, sets, kernel);

  // A sparse column becomes a dense one of marks, by way of its entries or of the rows, whichever are much fewer.
  const Span<const SparseEntry> entries = page.entries(column);
  const bool default_right = rule.goes_right(column.default_bin, sets);
  uint8_t* marks = marks_.data();
  const auto mark = [&](SparseEntry entry) { marks[entry.row] = rule.goes_right(entry.bin, sets) != default_right; };
  const RangeTest<uint8_t> by_marks{marks, Rule::numeric(0, default_right ? 1 : 0, !default_right)};
  if (entries.size() < 32 * rows.size()) {
    for (const SparseEntry entry : entries) mark(entry);
    kernel(by_marks);
    for (const SparseEntry entry : entries) marks[entry.row] = 0;
    return;
  }
  for (const PageRow row : rows) {
    const SparseEntry* found = page.find_entry(column, row);
    if (found != entries.end() && found->row == row) mark(*found);
  }
  kernel(by_marks);
  for (const PageRow row : rows) marks[row] = 0;
}

size_t RowPartitioner::move(Span<PageRow> rows) {
  const uint32_t* sides = sides_.data();
  PageRow* right_rows = right_rows_.data();
  Progress at;
#ifdef HISTBOOST_X86
  if (simd_ == Simd::avx512) at = move_words(sides, rows, right_rows);
#endif
#ifdef HISTBOOST_VECTORS
  if (simd_ >= Simd::vectors && at.read == 0) at = move_eights(sides, rows, right_rows);
#endif
  for (; at.read < rows.size(); ++at.read) {
    const PageRow row = rows[at.read];
    rows[at.read - at.right] = row;
    right_rows[at.right] = row;
    at.right += has_bit(sides, static_cast<uint32_t>(at.read));
  }
  std::copy_n(right_rows, at.right, rows.end() - at.right);
  return rows.size() - at.right;
}

size_t RowPartitioner::partition(const Page& page, const Rule& rule, const uint32_t* sets, Span<PageRow> rows) {
  if (rows.empty()) return 0;
  test(page, rule, sets, rows);
  return move(rows);
}

size_t RowPartitioner::partition(const uint8_t* sides, Span<PageRow> rows) {
  find_sides(simd_, RangeTest<uint8_t>{sides, Rule::by_side()}, rows, sides_.data());
  return move(rows);
}

void RowPartitioner::find_leaves(const Page& page, const BinnedForest& forest, int32_t node, Span<PageRow> rows,
                                 int32_t* leaves) {
  pending_.assign(1, {node, rows});
  while (!pending_.empty()) {
    const Pending at = pending_.back();
    pending_.pop_back();
    const BinnedNode& here = forest.nodes[at.node];
    if (here.is_leaf()) {
      set_rows(at.rows, at.node, leaves);
      continue;
    }
    const size_t left = partition(page, here.rule, forest.sets.data(), at.rows);
    if (left < at.rows.size()) pending_.push_back({here.right, at.rows.subspan(left, at.rows.size() - left)});
    if (left > 0) pending_.push_back({here.left, at.rows.subspan(0, left)});
  }
}

void RowPartitioner::add_leaf_values(const BinnedForest& forest, size_t first, size_t count, double* margins,
                                     size_t stride) const {
  const auto add = [&](double* own, const auto& value_of) {
    for_each_lane(simd_, count, [=, leaves = &leaves_[first]](size_t i) { own[i] += value_of(leaves[i]); });
  };
  if (forest.leaf_size == 1) {
    return add(margins + first, [nodes = forest.nodes.data()](size_t leaf) { return nodes[leaf].value; });
  }
  for (size_t k = 0; k < forest.leaf_size; ++k) {
    add(margins + k * stride + first, [&forest, k](size_t leaf) { return forest.value(leaf, k); });
  }
}

}  // namespace histboost::cpu
