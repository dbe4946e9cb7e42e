#include "core/cpu/predict/split_masks.h"

#include <array>
#include <numeric>

#include "core/base/sort.h"

namespace histboost::cpu {
namespace {

constexpr uint32_t kRangeThresholds = UINT8_MAX;

// With more thresholds than this, a range is quicker to compare by the binary digits of its bytes.
constexpr size_t kMostComparedWhole = 6;

// Finds the rows whose byte is at least `least`. An average shifts the bits so far down, and puts the next at the top.
void compare_whole(const uint8_t* bytes, uint8_t least, RowMask& mask) {
  auto* out = reinterpret_cast<uint8_t*>(&mask);
  HB_LANES for (size_t j = 0; j < kMaskBytes; ++j) {
    uint8_t bits = 0;
    HB_UNROLL for (size_t k = 0; k < 8; ++k) {
      const uint8_t passes = bytes[k * kMaskBytes + j] >= least ? UINT8_MAX : 0;
      bits = static_cast<uint8_t>((bits + passes + 1) >> 1);
    }
    out[j] = bits;
  }
}

// Given a mask for each of kBits binary digits, the lowest first, finds the rows whose number is at least each of
// those from 1 up. The entry for 0 is left alone.
template <size_t kBits>
void find_at_least(const RowMask* digits, RowMask* at_least) {
  constexpr size_t kTop = size_t{1} << (kBits - 1);
  if constexpr (kBits > 1) find_at_least<kBits - 1>(digits, at_least);
  const RowMask& top = digits[kBits - 1];
  at_least[kTop].set(top);
  HB_UNROLL for (size_t rest = 1; rest < kTop; ++rest) {
    at_least[kTop + rest].set(top & at_least[rest]);
    at_least[rest] |= top;
  }
}

}  // namespace

void copy_bins(const RowBlock& block, const Column& column, Bin* bins) {
  const auto copy = [bins, rows = block.rows](const auto* cells) {
    run_lanes(rows, [=](size_t i) { bins[i] = cells[i]; });
  };
  if (column.storage == Storage::bytes) return copy(block.page.cells<uint8_t>(column) + block.first);
  if (column.storage == Storage::words) return copy(block.page.cells<uint16_t>(column) + block.first);
  std::fill_n(bins, block.rows, column.default_bin);
  const SparseEntry* end = block.page.entries(column).end();
  const SparseEntry* entry = block.page.find_entry(column, block.first);
  for (; entry != end && entry->row < block.first + block.rows; ++entry) bins[entry->row - block.first] = entry->bin;
}

ThresholdMasks::ThresholdMasks(const Layout& layout, Span<const KeyNumbers::Key> keys, std::vector<MaskNumber>& masks) {
  masks = {kNoRows, kAllRows};
  masks.resize(kFirstThresholdMask + keys.size());
  // Each has its range as its value, and its key's number as its weight.
  std::vector<WeightedValue> order(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint64_t range = keys[i].first * (kMostBins / kRangeThresholds + 1) + (keys[i].second - 1) / kRangeThresholds;
    order[i] = {static_cast<double>(range), static_cast<double>(i)};
  }
  radix_sort(order);
  thresholds_.reserve(keys.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const auto number = static_cast<size_t>(order[i].weight);
    const auto [side, left_count] = keys[number];
    const auto below = static_cast<Bin>((left_count - 1) / kRangeThresholds * kRangeThresholds);
    thresholds_.push_back(static_cast<uint8_t>(left_count - below));
    masks[kFirstThresholdMask + number] = static_cast<MaskNumber>(kFirstThresholdMask + i);
    if (i + 1 < order.size() && order[i + 1].value == order[i].value) continue;
    ranges_.push_back({&layout.column_of(side / 2), static_cast<Bin>(side % 2), below, static_cast<uint32_t>(i + 1)});
  }
}

// If missing values go right, their bin wraps round to the highest.
uint8_t ThresholdMasks::Range::byte_of(Bin bin) const {
  const auto place = static_cast<Bin>(bin - first_left);
  return static_cast<uint8_t>(smaller<Bin>(larger(place, below) - below, kRangeThresholds));
}

void ThresholdMasks::read_bytes(const Range& range, const RowBlock& block, const SparseEntry*& cursor, uint8_t* bytes) {
  const Column& column = *range.column;
  const auto [page, first, rows] = block;
  const auto convert = [&, count = rows](const auto* cells) {
    run_lanes(count, [=](size_t i) { bytes[i] = range.byte_of(cells[i]); });
  };
  if (column.storage == Storage::words) return convert(page.cells<uint16_t>(column) + first);
  if (column.storage == Storage::bytes) {
    const uint8_t* cells = page.cells<uint8_t>(column) + first;
    if (range.below > 0) return convert(cells);
    return run_lanes(
        rows, [=, first_left = static_cast<uint8_t>(range.first_left)](size_t i) { bytes[i] = cells[i] - first_left; });
  }
  run_lanes(kMaskRows, [bytes, usual = range.byte_of(column.default_bin)](size_t i) { bytes[i] = usual; });
  const SparseEntry* entry = cursor != nullptr ? cursor : page.find_entry(column, first);
  const Range own = range;  // a copy that the stores cannot alias
  for (const SparseEntry* end = page.entries(column).end(); entry != end && entry->row < first + rows; ++entry)
    bytes[entry->row - first] = own.byte_of(entry->bin);
  cursor = entry;
}

void ThresholdMasks::compare(RowMask* bytes, Span<const uint8_t> thresholds, const RowMask* masks, RowMask* out) {
  if (thresholds.size() <= kMostComparedWhole) {
    for (const uint8_t first_right : thresholds) compare_whole(reinterpret_cast<uint8_t*>(bytes), first_right, *out++);
    return;
  }
  // As with numbers of two digits, the low halves of the bytes decide only where the high halves are equal.
  transpose_cells<8>(bytes);
  RowMask high[17], low[16];
  high[0].set(masks[kAllRows]), low[0].set(masks[kAllRows]), high[16].set(masks[kNoRows]);
  find_at_least<4>(bytes, low);
  find_at_least<4>(bytes + 4, high);
  for (const size_t first_right : thresholds)
    out++->set(high[first_right / 16 + 1] | (high[first_right / 16] & low[first_right % 16]));
}

void ThresholdMasks::fill(const RowBlock& block, std::vector<const SparseEntry*>& cursors, RowMask* masks,
                          Simd simd) const {
  cursors.resize(ranges_.size());
  vectorised(simd, [&] {
    RowMask bytes[8] = {};
    for (size_t i = 0, first = 0; i < ranges_.size(); first = ranges_[i++].end) {
      read_bytes(ranges_[i], block, cursors[i], reinterpret_cast<uint8_t*>(bytes));
      compare(bytes, {&thresholds_[first], ranges_[i].end - first}, masks, masks + kFirstThresholdMask + first);
    }
  });
}

KeyNumbers::Key SetMasks::key_of(const Layout& layout, const Rule& rule, const uint32_t* sets) {
  const size_t words = bit_words(layout.column_of(rule.feature).slots());
  if (words > 2) return {rule.feature, rule.set};
  return {rule.feature, sets[rule.set] | uint64_t{sets[rule.set + words - 1]} << 32};
}

template <class Entry>
void SetMasks::Table<Entry>::find_entries(Span<const Rule> rules, const uint32_t* sets) {
  // Most bins go the way of missing values, so only the others are visited.
  const auto set_of = [&](size_t bit) { return sets + rules[-1 - masks[bit]].set; };
  Entry missing = 0;
  for (size_t bit = 0; bit < masks.size(); ++bit) missing |= Entry{has_bit(set_of(bit), kMissingBin)} << bit;
  const size_t words = bit_words(column->slots());
  entries.assign(32 * words, missing);
  for (size_t bit = 0; bit < masks.size(); ++bit) {
    const uint32_t* set = set_of(bit);
    const uint32_t usual = has_bit(set, kMissingBin) ? UINT32_MAX : 0;
    for (size_t word = 0; word < words; ++word) {
      for (uint32_t others = set[word] ^ usual; others != 0; others &= others - 1)
        entries[32 * word + __builtin_ctz(others)] ^= Entry{1} << bit;
    }
  }
}

// Transposing the entries' bytes leaves each vector with one byte of the entries of kMaskBytes consecutive rows.
// Eight such vectors then turn into eight masks.
template <class Entry>
void SetMasks::Table<Entry>::fill(const Bin* bins, RowMask* all_masks) const {
  constexpr size_t kEntryBytes = sizeof(Entry);
  constexpr size_t kReversed = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? kEntryBytes - 1 : 0;
  RowMask vectors[8][kEntryBytes];
  const Entry* by_bin = entries.data();
  for (size_t k = 0; k < 8; ++k, bins += kMaskBytes) {
    HB_UNROLL for (size_t v = 0; v < kEntryBytes; ++v) {
      auto* lanes = reinterpret_cast<uint8_t*>(&vectors[k][v ^ kReversed]);
      HB_UNROLL for (size_t j = 0; j < kMaskBytes; j += kEntryBytes)
          std::memcpy(lanes + j, &by_bin[bins[j + v]], kEntryBytes);
    }
  }
  if constexpr (kEntryBytes > 1) {
    for (RowMask* some : vectors) transpose_cells<kEntryBytes, 8>(some);
  }
  const MaskNumber* numbers = masks.data();
  for (size_t byte = 0, count = masks.size(); 8 * byte < count; ++byte, numbers += 8) {
    RowMask eight[8];
    HB_UNROLL for (size_t k = 0; k < 8; ++k) eight[k].set(vectors[k][byte]);
    transpose_cells<8>(eight);
    HB_UNROLL for (size_t bit = 0; bit < 8; ++bit) {
      if (8 * byte + bit < count) all_masks[numbers[bit]].set(eight[bit]);
    }
  }
}

SetMasks::SetMasks(Context& context, const Layout& layout, Span<const Rule> rules, const uint32_t* sets)
    : size_(rules.size()) {
  const auto feature_of = [&](MaskNumber mask) { return rules[-1 - mask].feature; };
  std::vector<MaskNumber> order(rules.size());
  std::iota(order.begin(), order.end(), -static_cast<MaskNumber>(rules.size()));
  std::sort(order.begin(), order.end(), [&](MaskNumber a, MaskNumber b) { return feature_of(a) < feature_of(b); });
  for (size_t first = 0, count = 0; first < order.size(); first += count) {
    const int32_t feature = feature_of(order[first]);
    count = 1;
    while (count < 64 && first + count < order.size() && feature_of(order[first + count]) == feature) ++count;
    const auto add_to = [&](auto& tables) {
      tables.push_back({&layout.column_of(feature), std::vector(&order[first], &order[first] + count)});
    };
    count > 32 ? add_to(std::get<0>(tables_)) : count > 8 ? add_to(std::get<1>(tables_)) : add_to(std::get<2>(tables_));
  }
  const auto complete = [&](auto& tables) {
    context.parallel_blocks(tables.size(), 16, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; ++i) tables[i].find_entries(rules, sets);
    });
  };
  complete(std::get<0>(tables_)), complete(std::get<1>(tables_)), complete(std::get<2>(tables_));
}

void SetMasks::fill(const RowBlock& block, RowMask* masks, Simd simd) const {
  if (size_ == 0) return;
  vectorised_widely(simd, [&] {
    std::array<Bin, kMaskRows> bins{};
    const Column* copied = nullptr;
    const auto fill_from = [&](const auto& tables) {
      for (const auto& table : tables) {
        if (std::exchange(copied, table.column) != table.column) copy_bins(block, *copied, bins.data());
        table.fill(bins.data(), masks);
      }
    };
    fill_from(std::get<0>(tables_)), fill_from(std::get<1>(tables_)), fill_from(std::get<2>(tables_));
  });
}

}  // namespace histboost::cpu
