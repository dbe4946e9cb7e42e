#pragma once

// Searches a small node without a histogram, where it tries only one threshold of each column (`max_thresholds = 1`).
//
// A histogram costs as much for its bins as a small node does for its rows, and here all but two of its sums would go
// unread. So each vector lane takes one column, and adds up the rows that are missing or not above its threshold.

#include "core/cpu/histogram/tiles.h"
#include "core/cpu/partition/node_rows.h"
#include "core/tree/split_finder.h"

namespace histboost::cpu {

// The most rows that two siblings have between them, for this to be quicker than building one's histogram.
constexpr size_t kMostRowsForLoneThresholds = 1500;
static_assert(kMostRowsForLoneThresholds <= kPackedRows, "A lane has 32 bits for each sum.");

// Whether one of a tile's bundles can be searched in this way.
bool has_lone_threshold(Simd simd, const SplitParams& params, const Tile& tile, size_t bundle);

// Some such `bundles` of a tile, with the tree's one plane of gradients.
struct LoneThresholds {
  const SplitParams& params;
  const Tile& tile;
  Span<const uint8_t> bundles;
  const uint8_t* cells;
  const PackedPair* gradients;

  // Improves `best`.
  void search(const NodeRows& rows, const SplitSearch& node, Split& best) const;
};

}  // namespace histboost::cpu
