#include "core/cpu/predict/byte_columns.h"

#include <algorithm>

#include "core/cpu/predict/byte_vector.h"

namespace histboost::cpu {
namespace {

// A range's bytes are 0 for missing, then one for each of its bins, and then one for all that are higher.
constexpr uint32_t kRangeBins = kMostByteBins - 1;

// Each thread has a copy of them. Splits on further columns get lines of their own.
constexpr size_t kMostSharedLines = 2048;

constexpr size_t kBundleSplits = 8;

// Rough cycles, which bear only on speed.
constexpr double kLookUpCycles = 1;      // for a row, one at a time
constexpr double kOwnLineCycles = 0.2;   // for a row
constexpr double kTabulateCycles = 0.3;  // for a bin

int8_t to_signed(uint32_t byte) { return static_cast<int8_t>(byte ^ 128); }

// The highest bin that goes left.
uint32_t last_left_of(const Rule& rule) { return rule.first_left + rule.left_count - 1; }

bool suits_range(const Rule& rule) { return !rule.is_categorical() && rule.left_count > 0; }

// A table's entry for a bin.
struct Entry {
  const uint8_t* table;

  int8_t operator()(Bin bin) const { return static_cast<int8_t>(table[bin]); }
};

template <class Cell, class ByteOf>
void fill_dense(const Cell* cells, size_t rows, ByteOf byte_of, int8_t* line) {
  HB_LANES for (size_t i = 0; i < rows; ++i) line[i] = byte_of(cells[i]);
}

// Vector lanes would only have to be taken apart and put together again.
template <class Cell>
void fill_dense(const Cell* cells, size_t rows, Entry byte_of, int8_t* line) {
  HB_UNROLL for (size_t i = 0; i < rows; ++i) line[i] = byte_of(cells[i]);
}

// Gives each row byte_of(its bin).
template <class ByteOf>
void fill_line(const RowBlock& block, const Column& column, ByteOf byte_of, int8_t* line) {
  const auto [page, first, rows] = block;
  if (column.storage == Storage::bytes) return fill_dense(page.cells<uint8_t>(column) + first, rows, byte_of, line);
  if (column.storage == Storage::words) return fill_dense(page.cells<uint16_t>(column) + first, rows, byte_of, line);
  std::fill_n(line, rows, byte_of(column.default_bin));
  const Span<const SparseEntry> entries = page.entries(column);
  const SparseEntry* entry =
      std::partition_point(entries.begin(), entries.end(), [&block](SparseEntry one) { return one.row < block.first; });
  for (; entry != entries.end() && entry->row < first + rows; ++entry) line[entry->row - first] = byte_of(entry->bin);
}

// Flips bit `place` of the ways of each bin that goes right. They are padded to a multiple of 32.
void mark_ways(const Rule& rule, const uint32_t* sets, size_t place, Span<uint8_t> ways) {
  for (size_t first = 0; first < ways.size(); first += 32) {
    uint32_t bits = rule.is_categorical() ? sets[rule.set + first / 32] : 0;
    for (uint32_t i = 0; i < 32 && !rule.is_categorical(); ++i) bits |= uint32_t{rule.above(first + i)} << i;
    uint8_t* some = &ways[first];
    HB_LANES for (uint32_t i = 0; i < 32; ++i) some[i] ^= (bits >> i & 1) << place;
  }
}

size_t entries_for(const Column& column) { return round_up(column.bins + 1, kSliceEntries); }

bool fits_lanes(const Column& column, Simd simd) {
  return simd != Simd::portable && column.storage == Storage::bytes && column.bins < kMostEntries;
}

#ifdef HISTBOOST_X86

// These two replace each of a line's bytes by its entry.

HB_AVX2 void look_up_with_avx2(const uint8_t* table, size_t entries, size_t rows, int8_t* line) {
  for (size_t row = 0; row < rows; row += sizeof(avx2::Strip)) {
    avx2::Strip bins;
    HB_EACH_PART(v) bins.part[v] = avx2::load_part(line + row, v);
    const auto [found] = avx2::look_up<1>(table, entries, bins);
    HB_EACH_PART(v) avx2::store_part(line + row, v, found.part[v]);
  }
}

HB_AVX512 void look_up_with_avx512(const uint8_t* table, size_t entries, size_t rows, int8_t* line) {
  for (size_t row = 0; row < rows; row += sizeof(avx512::Strip)) {
    avx512::Strip bins;
    HB_EACH_PART(v) bins.part[v] = avx512::load_part(line + row, v);
    const avx512::Strip found = look_up(table, entries, bins);
    HB_EACH_PART(v) avx512::store_part(line + row, v, found.part[v]);
  }
}

#endif

}  // namespace

SharedLines::SharedLines(const BinnedForest& forest, const Layout& layout)
    : layout_(&layout), lines_by_key_(layout.columns().size() + layout.slots() / kRangeBins + 1, -1) {
  for (const BinnedNode& node : forest.nodes) {
    if (node.is_leaf() || !suits_range(node.rule)) continue;
    const Range range = range_for(node.rule);
    int16_t& line = lines_by_key_[key_of(range)];
    if (line >= 0) continue;
    line = static_cast<int16_t>(ranges_.size());
    ranges_.push_back(range);
    if (ranges_.size() == kMostSharedLines) return;
  }
}

SharedLines::Range SharedLines::range_for(const Rule& rule) const {
  const Column& column = layout_->column_of(rule.feature);
  const uint32_t last_left = last_left_of(rule);
  return {&column, column.bins <= kMostByteBins || last_left == 0 ? 0 : (last_left - 1) / kRangeBins * kRangeBins};
}

// Within a column the quotient tells ranges apart, and from one column to the next it never falls.
size_t SharedLines::key_of(Range range) const {
  return range.column - layout_->columns().data() + (range.column->first_slot + range.below) / kRangeBins;
}

bool SharedLines::restate(const Rule& rule, ByteTest& test) const {
  if (!suits_range(rule)) return false;
  const Range range = range_for(rule);
  const int16_t line = lines_by_key_[key_of(range)];
  test = {static_cast<uint16_t>(line), rule.first_left > 0, UINT8_MAX, to_signed(rule.left_count - 1 - range.below)};
  return line >= 0;
}

void SharedLines::fill(const RowBlock& block, int8_t* lines, Simd simd) const {
  vectorised(simd, [&] {
    for (size_t i = 0; i < ranges_.size(); ++i) {
      const Column& column = *ranges_[i].column;
      const auto whole = [](auto bin) { return to_signed(bin); };
      const auto part = [below = static_cast<int32_t>(ranges_[i].below)](int32_t bin) {
        return to_signed(bin == kMissingBin ? 0 : smaller(larger(bin - below, 1), int32_t{kMostByteBins}));
      };
      int8_t* line = lines + i * kLineBytes;
      column.bins <= kMostByteBins ? fill_line(block, column, whole, line) : fill_line(block, column, part, line);
    }
  });
}

ByteTest OwnLines::restate(const Rule& rule, const Column& column, const Page& page, size_t rows, Simd simd) {
  auto bundle = std::find_if(bundles_.begin(), bundles_.end(), [&](const Bundle& one) {
    return one.column == &column && one.rules.size() < kBundleSplits;
  });
  if (bundle == bundles_.end()) {
    bundle = bundles_.insert(bundle, {&column, {}, {}});
    bundle->rules.reserve(kBundleSplits);
    const size_t stored = column.storage == Storage::sparse ? page.entries(column).size() : page.rows();
    cycles_ += kOwnLineCycles;
    if (!fits_lanes(column, simd))
      cycles_ += kLookUpCycles * static_cast<double>(stored) / static_cast<double>(page.rows());
  }
  cycles_ += kTabulateCycles * column.bins / static_cast<double>(rows);
  const auto bit = static_cast<uint8_t>(1 << bundle->rules.size());
  bundle->rules.push_back(&rule);
  return {static_cast<uint16_t>(first_ + (bundle - bundles_.begin())), false, bit, static_cast<int8_t>(bit & 128)};
}

// The top bit is a sign, and so is set for the bins that go left.
void OwnLines::tabulate(const uint32_t* sets, Simd simd) {
  for (Bundle& bundle : bundles_) {
    std::vector<uint8_t>& ways = bundle.ways;
    ways.assign(round_up(bundle.column->bins + 1, kMostEntries), 128);
    vectorised(simd, [&] {
      for (size_t i = 0; i < bundle.rules.size(); ++i)
        mark_ways(*bundle.rules[i], sets, i, {ways.data(), bundle.column->bins + 1U});
    });
    if (fits_lanes(*bundle.column, simd)) prepare_table(simd, ways.data(), entries_for(*bundle.column));
  }
}

void OwnLines::fill(const RowBlock& block, int8_t* lines, [[maybe_unused]] Simd simd) const {
  for (size_t i = 0; i < bundles_.size(); ++i) {
    const auto& [column, rules, ways] = bundles_[i];
    int8_t* line = lines + (first_ + i) * kLineBytes;
#ifdef HISTBOOST_X86
    if (fits_lanes(*column, simd)) {
      std::copy_n(block.page.cells<int8_t>(*column) + block.first, block.rows, line);
      (simd == Simd::avx2 ? look_up_with_avx2 : look_up_with_avx512)(ways.data(), entries_for(*column), block.rows,
                                                                     line);
      continue;
    }
#endif
    fill_line(block, *column, Entry{ways.data()}, line);
  }
}

}  // namespace histboost::cpu
