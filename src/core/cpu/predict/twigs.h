#pragma once

#include <array>
#include <vector>

#include "core/cpu/predict/row_mask.h"
#include "core/tree/binned_tree.h"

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

  // The tree has `size` nodes. Each test is the number of its split among `rules`, to which it adds them, plus
  // kFirstThresholdMask; or else it is kNoRows. `stops` becomes the forest's node for each position.
  Twigs(const BinnedForest& forest, int32_t root, size_t size, std::vector<Rule>& rules, std::vector<int32_t>& stops);

  // Whether every row stops at a leaf.
  bool is_whole() const { return is_whole_; }

  // How many masks find_positions() needs as scratch.
  size_t reaches() const { return 1 + 8 * forks_.size(); }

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

  // In both, a twig comes after those above it.
  std::vector<Twig> forks_;
  std::vector<Twig> ends_;
  bool is_whole_ = true;
};

}  // namespace histboost::cpu
