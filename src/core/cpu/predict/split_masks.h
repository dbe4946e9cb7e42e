#pragma once

// Works out, for some splits, the mask of a block's rows that go right.

#include <tuple>

#include "core/base/context.h"
#include "core/cpu/predict/row_mask.h"
#include "core/predict/key_numbers.h"
#include "core/tree/binned_tree.h"

namespace histboost::cpu {

// Some consecutive rows of a page.
struct RowBlock {
  const Page& page;
  size_t first;
  size_t rows;
};

// Writes the bins of the rows, however the column is stored.
void copy_bins(const RowBlock& block, const Column& column, Bin* bins);

// Numeric splits. Many trees split a column at the same threshold, and they share one mask.
class ThresholdMasks {
 public:
  // Equal rules have equal keys.
  static KeyNumbers::Key key_of(const Rule& rule) {
    return {2 * static_cast<uint64_t>(rule.feature) + rule.first_left, rule.left_count};
  }

  // Each rule must send some bin left. The masks are numbered from kFirstThresholdMask, in the order in which they are
  // filled. `masks` gets the number for each key, after kNoRows and kAllRows.
  ThresholdMasks(const Layout& layout, Span<const KeyNumbers::Key> keys, std::vector<MaskNumber>& masks);

  size_t size() const { return thresholds_.size(); }

  // For a block of up to kMaskRows. `cursors` must be empty unless it was last used for the block just before.
  void fill(const RowBlock& block, std::vector<const SparseEntry*>& cursors, RowMask* masks, Simd simd) const;

 private:
  // Up to 255 consecutive thresholds of a column, with missing values on one side. A row has a byte for it: its bin's
  // place among the thresholds. Its thresholds follow those of the range before, up to `end`.
  struct Range {
    const Column* column;
    Bin first_left;  // as in a Rule
    Bin below;       // how many bins are to the left of them all, less one
    uint32_t end;

    uint8_t byte_of(Bin bin) const;
  };

  static void read_bytes(const Range& range, const RowBlock& block, const SparseEntry*& cursor, uint8_t* bytes);
  // Overwrites the eight vectors of bytes.
  static void compare(RowMask* bytes, Span<const uint8_t> thresholds, const RowMask* masks, RowMask* out);

  std::vector<Range> ranges_;
  std::vector<uint8_t> thresholds_;  // the lowest byte that goes right
};

// Categorical splits. Up to 64 of one column share a table that has a bit for each, by bin. Every row looks up its
// entry, and transposing the entries gives the masks.
class SetMasks {
 public:
  // Rules with equal keys are equal. Sets recur mostly where a column has few bins, so only those are compared.
  static KeyNumbers::Key key_of(const Layout& layout, const Rule& rule, const uint32_t* sets);

  // The rules' masks are numbered -1, -2 and so on.
  SetMasks(Context& context, const Layout& layout, Span<const Rule> rules, const uint32_t* sets);

  size_t size() const { return size_; }

  // For a block of up to kMaskRows.
  void fill(const RowBlock& block, RowMask* masks, Simd simd) const;

 private:
  template <class Entry>
  struct Table {
    const Column* column;
    std::vector<MaskNumber> masks;  // by bit
    std::vector<Entry> entries{};   // by bin

    void find_entries(Span<const Rule> rules, const uint32_t* sets);
    void fill(const Bin* bins, RowMask* all_masks) const;
  };

  size_t size_ = 0;
  // The narrower ones are quicker to transpose, where a column has few splits.
  std::tuple<std::vector<Table<uint64_t>>, std::vector<Table<uint32_t>>, std::vector<Table<uint8_t>>> tables_;
};

}  // namespace histboost::cpu
