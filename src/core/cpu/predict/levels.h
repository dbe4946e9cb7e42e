#pragma once

#include <vector>

#include "core/cpu/predict/byte_columns.h"
#include "core/cpu/predict/byte_vector.h"

namespace histboost::cpu {

// The top levels of a tree, as lookup tables that move a block of rows down one level at a time. A row's *position* is
// a byte that says which node it has reached.
class Levels {
 public:
  static constexpr size_t kMaxPositions = 256;

  struct LevelNode {
    ByteTest test;
    uint8_t left;  // the next position of the rows that go left
    bool is_split;
  };

  // The most nodes in one level. Without vector lookups, walking a larger level row by row is faster.
  static size_t max_nodes(Simd simd) { return simd == Simd::portable ? 32 : kMaxEntries; }

  // Makes room for a tree of this size.
  void reserve(size_t nodes);

  // Adds a level whose nodes start at `first_position`. `selectors` is scratch: a zero for each byte column.
  void add(size_t first_position, Span<const LevelNode> level_nodes, Span<uint8_t> selectors, Simd simd);

  // Finds the rows' positions after the last level.
  void find_positions(const int8_t* columns, size_t rows, uint8_t* positions, Simd simd) const;

 private:
  // A level, less its share of the tables and columns.
  struct Outline {
    uint8_t first_position;
    uint8_t nodes;
    bool has_masks;
    uint8_t columns;
  };

  std::vector<Outline> outlines_;
  std::vector<uint8_t> tables_;  // and then kMaxEntries to spare
  std::vector<uint32_t> columns_;
};

}  // namespace histboost::cpu
