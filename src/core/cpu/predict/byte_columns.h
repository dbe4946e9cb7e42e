#pragma once

// For vectorised prediction, every split becomes a test of one byte. A *byte column* has it for each row of a block.

#include "core/base/simd.h"
#include "core/tree/binned_tree.h"

namespace histboost::cpu {

constexpr size_t kBlockRows = 1024;
constexpr size_t kColumnBytes = kBlockRows + 128;  // or a row's bytes would compete for a few sets of the cache

// Up to kBlockRows of a page's rows.
struct RowBlock {
  const Page& page;
  size_t first;
  size_t rows;
};

// Bytes are signed, since x86 compares no others. A missing value is the lowest, and taking one from every byte wraps
// it round to the highest. By default no row goes right.
struct ByteTest {
  uint16_t column = 0;
  bool missing_right = false;
  uint8_t mask = UINT8_MAX;
  int8_t last_left = INT8_MAX;

  bool goes_right(int8_t byte) const { return static_cast<int8_t>((byte - missing_right) & mask) > last_left; }
};

// The byte columns that a forest's numeric splits share. One holds a column's bins, or a range of them if they are too
// many for a byte.
class SharedColumns {
 public:
  SharedColumns(const BinnedForest& forest, const Layout& layout);

  size_t size() const { return ranges_.size(); }

  // Returns false if none of them serves the rule.
  bool to_byte_test(const Rule& rule, ByteTest& test) const;

  void fill(const RowBlock& block, int8_t* bytes, Simd simd) const;

 private:
  struct Range {
    const Column* column;
    uint32_t below;  // the bins that come before it, not counting the missing one
  };

  Range range_for(const Rule& rule) const;
  size_t key_of(Range range) const;

  const Layout* layout_;
  std::vector<Range> ranges_;
  std::vector<int16_t> indices_by_key_;  // negative for none
};

// The byte columns that one tree has to itself. They serve any rule, and above all the categorical ones. A byte of one
// has a bit for each of up to eight splits of a column, which a table gives for the row's bin.
class TreeColumns {
 public:
  // They are numbered from `first`.
  explicit TreeColumns(size_t first = 0) : first_(first) {}

  size_t end() const { return first_ + groups_.size(); }

  // Roughly what tabulate() and fill() will take for each of the matrix's rows.
  double cycles() const { return cycles_; }

  // Borrows the rule. `rows` is the size of the matrix that `page` is of.
  ByteTest to_byte_test(const Rule& rule, const Column& column, const Page& page, size_t rows, Simd simd);

  // To be called after the last to_byte_test().
  void tabulate(const uint32_t* sets, Simd simd);

  void fill(const RowBlock& block, int8_t* bytes, Simd simd) const;

 private:
  struct RuleGroup {
    const Column* column;
    std::vector<const Rule*> rules;
    std::vector<uint8_t> sides;  // by bin
  };

  size_t first_;
  double cycles_ = 0;
  std::vector<RuleGroup> groups_;
};

}  // namespace histboost::cpu
