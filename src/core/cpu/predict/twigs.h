#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/span.h"
#include "core/cpu/predict/row_mask.h"

namespace histboost::cpu {

// A tree, or the top of a large one, in the form that takes a block of rows down it by their masks.
//
// It is cut into *twigs* of three levels, which are small enough to work on in registers. A twig has seven tests and
// eight exits. Where a leaf comes early, the tests below it pass no rows, so that its rows take the leftmost exit.
//
//              0                   A *fork* is a twig with other twigs at some of its exits, and gives each of them the
//          1       2     tests     mask of the rows that reach it. An *end* is a twig at which some rows stop. A twig
//        3   4   5   6             may be both. A row's *position* is eight times the number of the end at which it
//       0 1 2 3 4 5 6 7  exits     stops, plus its exit.
class Twigs {
 public:
  using Position = uint16_t;

  // A larger tree is cut off after its top, since its masks would cost more than walking each row does.
  static constexpr size_t kMostWholeNodes = 2047;

  // The nodes that a tree's twigs refer to.
  struct Nodes {
    std::array<int32_t, kMostWholeNodes / 2 + 1> splits;  // by test, from the one that is numbered kFirstThresholdMask
    std::array<int32_t, 8 * (kMostWholeNodes / 2 + 1)> stops;  // by position
    size_t split_count;
  };

  Twigs() = default;
  // The tree has `size` nodes, which count from its root. children(node) is a pair whose first is negative at a leaf.
  template <class Children>
  Twigs(size_t size, const Children& children, Nodes& nodes);

  size_t positions() const { return 8 * (twigs_.size() - forks_); }

  // Whether every row stops at a leaf.
  bool is_whole() const { return is_whole_; }

  // How many masks find_positions() needs as scratch.
  size_t reaches() const { return 1 + 8 * forks_; }

  // Replaces each test by its entry in `numbers`.
  void renumber(const MaskNumber* numbers);

  // Finds the position of each of a block's kMaskRows.
  void find_positions(const RowMask* masks, RowMask* reaches, Position* positions, Simd simd) const;

 private:
  struct Twig {
    std::array<MaskNumber, 7> tests;
    uint16_t reach;  // 0 for the root's, and otherwise 1 + 8 * the fork above + its exit
  };

  void pass_forks(const RowMask* masks, RowMask* reaches) const;
  void find_digits(const RowMask* masks, const RowMask* reaches, RowMask* digits) const;

  template <class Children>
  static size_t depth_of(size_t size, const Children& children);

  // The forks and then the ends. In both, a twig comes after those above it.
  std::vector<Twig> twigs_;
  size_t forks_ = 0;
  bool is_whole_ = true;
};

// Of the deepest node.
template <class Children>
size_t Twigs::depth_of(size_t size, const Children& children) {
  std::array<int16_t, kMostWholeNodes + 1> heights;
  heights[kMostWholeNodes] = -1;  // for the children that leaves lack
  for (size_t i = size; i-- > 0;) {
    const auto [left, right] = children(static_cast<int32_t>(i));
    const auto height = [&, is_leaf = left >> 31](int32_t child) {
      return heights[(child | is_leaf) & kMostWholeNodes];
    };
    heights[i] = static_cast<int16_t>(std::max(height(left), height(right)) + 1);
  }
  return heights[0];
}

template <class Children>
Twigs::Twigs(size_t size, const Children& children, Nodes& nodes) {
  constexpr size_t kTopTwigs = 1 + 8 + 64;  // nine full levels
  constexpr size_t kMostTwigs = kMostWholeNodes / 2 + 1;
  struct Start {
    int32_t node;
    uint16_t reach;
  };
  const bool is_large = size > kMostWholeNodes;
  const size_t most_twigs = is_large ? kTopTwigs : size;
  // Most twigs are at the bottom, so it is the root's that has fewer levels if the depth calls for that.
  size_t tests = is_large ? 7 : (2 << (depth_of(size, children) + 2) % 3) - 1;
  std::array<Start, kMostTwigs> queue;
  std::array<Twig, kMostTwigs> forks, ends;
  queue[0] = {0, 0};
  size_t split_count = 0, fork_count = 0, end_count = 0;
  bool is_whole = true;
  // Splits and leaves come in no order, so the loops below select values and do not branch.
  for (size_t done = 0, queued = 1; done < queued; ++done, tests = 7) {
    Twig twig{{}, queue[done].reach};
    std::array<int32_t, 15> at{queue[done].node};  // the node at each test and then at each exit
    std::array<bool, 15> is_reached{true};
    HB_UNROLL for (size_t i = 0; i < 7; ++i) {
      const auto [left, right] = children(at[i]);
      const int32_t splits = -static_cast<int32_t>(is_reached[i] & (left >= 0) & (i < tests));
      at[2 * i + 1] = (left & splits) | (at[i] & ~splits);
      at[2 * i + 2] = (right & splits) | (at[i] & ~splits);
      is_reached[2 * i + 1] = is_reached[i];
      is_reached[2 * i + 2] = splits != 0;
    }
    unsigned reached = 0, split = 0;  // a bit for each exit
    HB_UNROLL for (size_t exit = 0; exit < 8; ++exit) {
      reached |= unsigned{is_reached[7 + exit]} << exit;
      split |= unsigned{children(at[7 + exit]).first >= 0} << exit;
    }
    HB_UNROLL for (size_t i = 0; i < 7; ++i) {
      nodes.splits[split_count] = at[i];
      twig.tests[i] = static_cast<MaskNumber>((kFirstThresholdMask + split_count) & -size_t{is_reached[2 * i + 2]});
      split_count += is_reached[2 * i + 2];
    }
    const size_t queued_before = queued;
    for (split &= reached; split != 0 && queued < most_twigs; split &= split - 1) {
      const int exit = __builtin_ctz(split);
      queue[queued++] = {at[7 + exit], static_cast<uint16_t>(1 + 8 * fork_count + exit)};
      reached ^= 1U << exit;
    }
    is_whole &= split == 0;
    if (queued > queued_before) forks[fork_count++] = twig;
    if (reached == 0) continue;
    std::copy_n(&at[7], 8, &nodes.stops[8 * end_count]);
    ends[end_count++] = twig;
  }
  nodes.split_count = split_count;
  twigs_.reserve(fork_count + end_count);
  twigs_.assign(forks.begin(), forks.begin() + fork_count);
  twigs_.insert(twigs_.end(), ends.begin(), ends.begin() + end_count);
  forks_ = fork_count;
  is_whole_ = is_whole;
}

}  // namespace histboost::cpu
