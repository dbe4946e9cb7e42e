#pragma once

#include "core/cpu/lines.h"
#include "core/cpu/strip.h"

namespace histboost::cpu {

// One level of a tree, as tables that take a strip of rows down it in a few vector instructions.
//
// A row's *place* is a byte. The first places are the leaves of the levels above, where rows stay, and this level's
// nodes follow. Each row looks up its node's test and its children's places. Only the byte to test cannot be looked up:
// every line that the level reads is loaded, and a row keeps its own. So the cost goes by the columns of a level,
// however many of its splits share one.
struct Level {
  // The tables lie end to end, and have an entry for each node. A leaf has a test that no row passes.
  enum Table : uint8_t {
    picks,       // which of the level's lines to test, plus 128 if missing values go right
    masks,       // as in a ByteTest
    last_lefts,  // likewise
    lefts,       // the next place of the rows that go left; the others' is one higher
    table_count
  };

  uint8_t first_place;
  uint8_t nodes;
  bool has_masks;
  const uint8_t* tables;
  Span<const uint32_t> lines;  // where each starts, in bytes

  size_t entries() const { return round_up(nodes, kSliceEntries); }
  const uint8_t* table(Table which) const { return tables + which * entries(); }
};

// Moves the rows to their next places. It works on whole strips, and any bytes will do to fill the last.
void descend(const Level& level, const int8_t* lines, size_t rows, uint8_t* places, Simd simd);

}  // namespace histboost::cpu
