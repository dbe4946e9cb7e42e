#include "core/cpu/predict/byte_columns.h"

#include "core/cpu/predict/byte_vector.h"

namespace histboost::cpu {
namespace {

// A range's bytes are 0 for missing, then one for each of its bins, and then one for all that are higher.
constexpr uint32_t kRangeBins = kMostByteBins - 1;

// Each thread has a copy of them. Splits on further columns fall to each tree's TreeColumns.
constexpr size_t kMaxSharedColumns = 2048;

constexpr size_t kGroupRules = 8;

// Rough cycles, which bear only on speed.
constexpr double kLookUpCycles = 1;        // for a row, one at a time
constexpr double kTreeColumnCycles = 0.2;  // for a row
constexpr double kTabulateCycles = 0.3;    // for a bin

int8_t to_signed(uint32_t byte) { return static_cast<int8_t>(byte ^ 128); }

bool suits_range(const Rule& rule) { return !rule.is_categorical() && rule.left_count > 0; }

// A table's entry for a bin.
struct Entry {
  const uint8_t* table;

  int8_t operator()(Bin bin) const { return static_cast<int8_t>(table[bin]); }
};

template <class Cell, class ByteOf>
void fill_dense(const Cell* cells, size_t rows, ByteOf byte_of, int8_t* out) {
  HB_LANES for (size_t i = 0; i < rows; ++i) out[i] = byte_of(cells[i]);
}

// Vector lanes would only have to be taken apart and put together again.
template <class Cell>
void fill_dense(const Cell* cells, size_t rows, Entry byte_of, int8_t* out) {
  HB_UNROLL for (size_t i = 0; i < rows; ++i) out[i] = byte_of(cells[i]);
}

// Gives each row byte_of(its bin).
template <class ByteOf>
void fill_column(const RowBlock& block, const Column& column, ByteOf byte_of, int8_t* out) {
  const auto [page, first, rows] = block;
  if (column.storage == Storage::bytes) return fill_dense(page.cells<uint8_t>(column) + first, rows, byte_of, out);
  if (column.storage == Storage::words) return fill_dense(page.cells<uint16_t>(column) + first, rows, byte_of, out);
  std::fill_n(out, rows, byte_of(column.default_bin));
  const SparseEntry* entry = page.find_entry(column, first);
  const SparseEntry* end = page.entries(column).end();
  for (; entry != end && entry->row < first + rows; ++entry) out[entry->row - first] = byte_of(entry->bin);
}

// Flips this bit in the entry of each bin that goes right. `sides` is padded to a multiple of 32.
void mark_sides(const Rule& rule, const uint32_t* sets, size_t bit, Span<uint8_t> sides) {
  for (size_t first = 0; first < sides.size(); first += 32) {
    uint32_t bits = rule.is_categorical() ? sets[rule.set + first / 32] : 0;
    for (uint32_t i = 0; i < 32 && !rule.is_categorical(); ++i) bits |= uint32_t{rule.above(first + i)} << i;
    uint8_t* some = &sides[first];
    HB_LANES for (uint32_t i = 0; i < 32; ++i) some[i] ^= (bits >> i & 1) << bit;
  }
}

size_t entries_for(const Column& column) { return round_up(column.bins + 1, kSliceEntries); }

bool fits_lanes(const Column& column, Simd simd) {
  return simd != Simd::portable && column.storage == Storage::bytes && column.bins < kMaxEntries;
}

// These replace each of a column's bytes by its entry in the table.

#ifdef HISTBOOST_X86
HB_AVX512 void look_up_with_avx512(const uint8_t* table, size_t entries, size_t rows, int8_t* out) {
  for (size_t row = 0; row < rows; row += sizeof(avx512::ByteVector)) {
    avx512::ByteVector bins;
    HB_EACH_PART(v) bins.part[v] = avx512::load_part(out + row, v);
    const avx512::ByteVector found = look_up(table, entries, bins);
    HB_EACH_PART(v) avx512::store_part(out + row, v, found.part[v]);
  }
}
#endif

#ifdef HISTBOOST_VECTORS
HB_VECTORS void look_up_each([[maybe_unused]] Simd simd, const uint8_t* table, size_t entries, size_t rows,
                             int8_t* out) {
#ifdef HISTBOOST_X86
  if (simd == Simd::avx512) return look_up_with_avx512(table, entries, rows, out);
#endif
  for (size_t row = 0; row < rows; row += sizeof(vectors::ByteVector)) {
    vectors::ByteVector bins;
    HB_EACH_PART(v) bins.part[v] = vectors::load_part(out + row, v);
    const auto [found] = vectors::look_up<1>(table, entries, bins);
    HB_EACH_PART(v) vectors::store_part(out + row, v, found.part[v]);
  }
}
#endif

}  // namespace

SharedColumns::SharedColumns(const BinnedForest& forest, const Layout& layout)
    : layout_(&layout), indices_by_key_(layout.columns().size() + layout.slots() / kRangeBins + 1, -1) {
  for (const BinnedNode& node : forest.nodes) {
    if (node.is_leaf() || !suits_range(node.rule)) continue;
    const Range range = range_for(node.rule);
    int16_t& index = indices_by_key_[key_of(range)];
    if (index >= 0) continue;
    index = static_cast<int16_t>(ranges_.size());
    ranges_.push_back(range);
    if (ranges_.size() == kMaxSharedColumns) return;
  }
}

SharedColumns::Range SharedColumns::range_for(const Rule& rule) const {
  const Column& column = layout_->column_of(rule.feature);
  const uint32_t last_left = rule.first_left + rule.left_count - 1;  // the highest bin that goes left
  return {&column, column.bins <= kMostByteBins || last_left == 0 ? 0 : (last_left - 1) / kRangeBins * kRangeBins};
}

// Within a column the quotient tells ranges apart, and from one column to the next it never falls.
size_t SharedColumns::key_of(Range range) const {
  return range.column - layout_->columns().data() + (range.column->first_slot + range.below) / kRangeBins;
}

bool SharedColumns::to_byte_test(const Rule& rule, ByteTest& test) const {
  if (!suits_range(rule)) return false;
  const Range range = range_for(rule);
  const int16_t index = indices_by_key_[key_of(range)];
  test = {static_cast<uint16_t>(index), rule.first_left > 0, UINT8_MAX, to_signed(rule.left_count - 1 - range.below)};
  return index >= 0;
}

void SharedColumns::fill(const RowBlock& block, int8_t* bytes, Simd simd) const {
  vectorised(simd, [&] {
    for (size_t i = 0; i < ranges_.size(); ++i) {
      const Column& column = *ranges_[i].column;
      const auto whole = [](auto bin) { return to_signed(bin); };
      const auto part = [below = static_cast<int32_t>(ranges_[i].below)](int32_t bin) {
        return to_signed(bin == kMissingBin ? 0 : smaller(larger(bin - below, 1), int32_t{kMostByteBins}));
      };
      int8_t* out = bytes + i * kColumnBytes;
      column.bins <= kMostByteBins ? fill_column(block, column, whole, out) : fill_column(block, column, part, out);
    }
  });
}

ByteTest TreeColumns::to_byte_test(const Rule& rule, const Column& column, const Page& page, size_t rows, Simd simd) {
  auto group = std::find_if(groups_.begin(), groups_.end(), [&](const RuleGroup& one) {
    return one.column == &column && one.rules.size() < kGroupRules;
  });
  if (group == groups_.end()) {
    group = groups_.insert(group, {&column, {}, {}});
    group->rules.reserve(kGroupRules);
    const size_t stored = column.storage == Storage::sparse ? page.entries(column).size() : page.rows();
    cycles_ += kTreeColumnCycles;
    if (!fits_lanes(column, simd))
      cycles_ += kLookUpCycles * static_cast<double>(stored) / static_cast<double>(page.rows());
  }
  cycles_ += kTabulateCycles * column.bins / static_cast<double>(rows);
  const auto bit = static_cast<uint8_t>(1 << group->rules.size());
  group->rules.push_back(&rule);
  return {static_cast<uint16_t>(first_ + (group - groups_.begin())), false, bit, static_cast<int8_t>(bit & 128)};
}

// The top bit is a sign, and so is set for the bins that go left.
void TreeColumns::tabulate(const uint32_t* sets, Simd simd) {
  for (RuleGroup& group : groups_) {
    std::vector<uint8_t>& sides = group.sides;
    sides.assign(round_up(group.column->bins + 1, kMaxEntries), 128);
    vectorised(simd, [&] {
      for (size_t i = 0; i < group.rules.size(); ++i)
        mark_sides(*group.rules[i], sets, i, {sides.data(), group.column->bins + 1U});
    });
    if (fits_lanes(*group.column, simd)) prepare_table(simd, sides.data(), entries_for(*group.column));
  }
}

void TreeColumns::fill(const RowBlock& block, int8_t* bytes, [[maybe_unused]] Simd simd) const {
  for (size_t i = 0; i < groups_.size(); ++i) {
    const auto& [column, rules, sides] = groups_[i];
    int8_t* out = bytes + (first_ + i) * kColumnBytes;
#ifdef HISTBOOST_VECTORS
    if (fits_lanes(*column, simd)) {
      std::copy_n(block.page.cells<int8_t>(*column) + block.first, block.rows, out);
      look_up_each(simd, sides.data(), entries_for(*column), block.rows, out);
      continue;
    }
#endif
    fill_column(block, *column, Entry{sides.data()}, out);
  }
}

}  // namespace histboost::cpu
