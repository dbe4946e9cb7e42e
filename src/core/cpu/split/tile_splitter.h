#pragma once

#include "core/cpu/histogram/tiles.h"
#include "core/cpu/split/column_splitter.h"
#include "core/cpu/split/score_bound.h"

namespace histboost::cpu {

// Finds the best split in a tile's histogram. Each thread has its own.
//
// Nearly all columns lose, and a bound shows that several times faster than a search. So the group with the highest
// bound is searched first, and then only those that might still beat it.
class TileSplitter {
 public:
  TileSplitter(const SplitParams& params, size_t group_slots, size_t leaf_size, Simd simd)
      : params_(params),
        leaf_size_(leaf_size),
        simd_(simd),
        splitter_(params, group_slots, leaf_size, simd),
        scratch_(group_slots, leaf_size) {}

  void search(const ActiveTile& active, const HistogramView& sums, const SplitSearch& node, Split& best) {
    bounds_.resize(active.groups.size());
    const ScoreBound scores(simd_, params_.loss, node.totals[0]);
    // Bounds order as their bits do. With a group's number in place of the last few, the highest is found with no
    // branch.
    uint64_t highest = 0;
    for (size_t i = 0; i < bounds_.size(); ++i) {
      bounds_[i] = bound(*active.groups[i], sums, node, scores);
      highest = larger(highest, bounds_[i] == kInfinity ? 0 : bit_cast<uint64_t>(bounds_[i]) >> 32 << 32 | i);
    }
    const size_t first = highest & UINT32_MAX;
    search(*active.groups[first], bounds_[first], sums, node, scores, best);
    for (size_t i = 0; i < bounds_.size(); ++i) {
      if (bounds_[i] >= best.score && i != first) search(*active.groups[i], bounds_[i], sums, node, scores, best);
    }
  }

  // The running sums of a group's `i`th column, one after another from the missing bin on, and not packed. They hold
  // until the next call.
  HistogramView plain_sums(const ColumnGroup& group, size_t i, const HistogramView& sums) {
    const Column& column = group.columns[i];
    const HistogramView own = sums.from(group.slots.first + i);
    if (column.storage != Storage::sparse && !own.is_packed) return own;
    if (own.is_packed) copy_slots(simd_, own, group.slots.count, scratch_.view());
    for (size_t k = 0; column.storage == Storage::sparse && k < leaf_size_; ++k) {
      const HistogramView out = scratch_.view().layer(k);
      out.set(0, {});
      for (size_t bin = group.first_bin; bin < column.bins; ++bin) {
        out.set(bin, own.layer(k)[(bin - group.first_bin) * group.columns.size()]);
      }
      out.set(column.bins, sums.layer(k)[0]);
    }
    return scratch_.view();
  }

 private:
  // A few thresholds are scored sooner than all the bins could be bounded or unpacked.
  bool is_read_in_place(const Column& column) const {
    return column.storage != Storage::sparse && tries_few(params_, column);
  }

  double bound(const ColumnGroup& group, const HistogramView& sums, const SplitSearch& node, const ScoreBound& scores) {
    const Column& column = group.columns[0];
    const size_t columns = group.columns.size();
    const HistogramView own = sums.from(group.slots.first);
    if (group.slots.count == 0 || (columns == 1 && !node.features->contains(column.feature))) return 0;
    if (column.categorical || is_read_in_place(column)) return kInfinity;
    if (column.storage != Storage::sparse) {
      return leaf_size_ == 1 ? scores.of(own, group.slots.count) : kInfinity;
    }

    // Each slot of sparse columns is the left side of a split, and so is what it leaves without the missing values.
    const double top = splitter_.top_score(own, group.slots.count, node);
    if (group.first_bin > 0 || group.slots.count == columns) return top;
    for (size_t k = 0; k < leaf_size_; ++k) {
      for (size_t row = columns; row < group.slots.count; row += columns) {
        subtract_slots(simd_, own.layer(k).from(row), own.layer(k), columns,
                       scratch_.view().layer(k).from(row - columns));
      }
    }
    return larger(top, splitter_.top_score(scratch_.view(), group.slots.count - columns, node));
  }

  void search(const ColumnGroup& group, double bound, const HistogramView& sums, const SplitSearch& node,
              const ScoreBound& scores, Split& best) {
    for (size_t i = 0; i < group.columns.size(); ++i) {
      const Column& column = group.columns[i];
      if (!might_beat(bound, column.feature, best)) return;
      if (!node.features->contains(column.feature)) continue;
      if (bound < kInfinity && search_near_top(group, bound, sums, node, scores, best)) continue;
      const HistogramView own =
          is_read_in_place(column) ? sums.from(group.slots.first + i) : plain_sums(group, i, sums);
      splitter_.search(column, own, node, best);
    }
  }

  // Tries only the thresholds that might come close to the column's bound, and returns whether that settles it. Under
  // constraints it too seldom does.
  bool search_near_top(const ColumnGroup& group, double bound, const HistogramView& sums, const SplitSearch& node,
                       const ScoreBound& scores, Split& best) {
    constexpr size_t kLeastSlots = 64;  // that repay another pass in floats
    const Column& column = group.columns[0];
    if (column.storage == Storage::sparse || group.slots.count < kLeastSlots ||
        params_.loss.form() == LeafLoss::Form::clipped)
      return false;
    const HistogramView own = sums.from(group.slots.first);
    const double least = larger(best.score, scores.just_under(bound));
    const auto [first, count] = scores.reaching(least, own, group.slots.count);
    const HistogramView plain = own.is_packed ? scratch_.view() : own;
    if (own.is_packed) {
      plain.set(0, own.unpack(0));
      copy_slots(simd_, own.from(first), count, plain.from(first));
    }
    splitter_.search_thresholds(column, plain, first, first + count, node, best);
    return best.score >= least;
  }

  const SplitParams& params_;
  size_t leaf_size_;
  Simd simd_;
  ColumnSplitter splitter_;
  Histogram scratch_;
  std::vector<double> bounds_;
};

}  // namespace histboost::cpu
