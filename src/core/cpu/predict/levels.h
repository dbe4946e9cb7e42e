#pragma once

#include <vector>

#include "core/cpu/predict/byte_columns.h"
#include "core/cpu/predict/byte_vector.h"

namespace histboost::cpu {

// The top levels of a tree.
class Levels {
 public:
  static constexpr size_t kMostPlaces = 256;

  struct Step {
    ByteTest test;
    uint8_t left;  // the next place of the rows that go left
    bool is_split;
  };

  // Of one level. In plain loops, one with more would take longer than a step of a walk.
  static size_t most_nodes(Simd simd) { return simd == Simd::portable ? 32 : kMostEntries; }

  // Makes room for a tree of this size.
  void reserve(size_t nodes);

  // Adds a level, whose nodes have the places from `first_place` on. `picks` is scratch: a zero for each line.
  void add(size_t first_place, Span<const Step> steps, Span<uint8_t> picks, Simd simd);

  // Finds the rows' places after the last level.
  void find_places(const int8_t* lines, size_t rows, uint8_t* places, Simd simd) const;

 private:
  // A level, less its share of the tables and lines.
  struct Outline {
    uint8_t first_place;
    uint8_t nodes;
    bool has_masks;
    uint8_t lines;
  };

  std::vector<Outline> outlines_;
  std::vector<uint8_t> tables_;  // and then kMostEntries to spare
  std::vector<uint32_t> lines_;
};

}  // namespace histboost::cpu
