#pragma once

// The exact greedy algorithm: one thread searches all of an expansion's nodes in one pass along a sorted column.

#include "core/exact/exact.h"
#include "core/tree/split_finder.h"

namespace histboost::exact {

// Halfway between two values, and at a float32's boundary if that too parts them.
inline double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  for (const double threshold : {float32_boundary(middle), middle}) {
    if (low < threshold && threshold <= high) return threshold;
  }
  return high;
}

// What a scan reads of a row, in one place since rows come in no order.
struct alignas(32) ScannedRow {
  GradientSum sums;
  int32_t search;  // its node's index among the expansion's searches; negative for none
};

class ColumnScan {
 public:
  // `sizes` has the number of rows in each search's node.
  ColumnScan(const SplitParams& params, Span<const ScannedRow> rows, Span<SplitSearch* const> searches,
             Span<const uint32_t> sizes)
      : params_(params), rows_(rows), searches_(searches), sizes_(sizes), best_(searches.size()) {}

  void scan(int32_t feature, const SortedColumn& column, const FeatureCuts& cuts) {
    feature_ = feature;
    cuts_ = &cuts;
    progress_.assign(searches_.size(), {});
    losses_.clear();
    const int32_t direction = params_.monotone.empty() ? 0 : params_.monotone[feature];
    for (const SplitSearch* search : searches_) losses_.push_back(params_.loss.constrained(search->bounds, direction));

    using Entry = SortedColumn::Entry;
    const auto for_each_entry = [&](const Entry* first, const Entry* end, const auto& visit) {
      constexpr ptrdiff_t kLookAhead = 16;
      for (const Entry* entry = first; entry != end; ++entry) {
        if (end - entry > kLookAhead) __builtin_prefetch(&rows_[entry[kLookAhead].row]);
        if (const ScannedRow& row = rows_[entry->row]; row.search >= 0) visit(row.search, entry->bin, row.sums);
      }
    };
    const auto pass_entry = [this](size_t search, uint32_t bin, GradientSum sums) { pass(search, bin, sums); };
    const Span<const Entry> entries = column.entries;
    const Entry* above = entries.begin();

    // The rows with no entry are whatever the entries leave of a node, and they are passed all at once.
    if (entries.size() < rows_.size()) {
      for_each_entry(entries.begin(), entries.end(), [&](size_t search, uint32_t, GradientSum sums) {
        progress_[search].stored = progress_[search].stored + sums;
        ++progress_[search].entries;
      });
      above = std::partition_point(above, entries.end(), [&](Entry entry) { return entry.bin < column.default_bin; });
      for_each_entry(entries.begin(), above, pass_entry);
      for (size_t i = 0; i < searches_.size(); ++i) {
        const Progress& at = progress_[i];
        if (at.entries < sizes_[i]) pass(i, column.default_bin, searches_[i]->totals[0] - at.stored);
      }
    }
    for_each_entry(above, entries.end(), pass_entry);

    // A rule is in terms of all the bins, since rows outside the sample may have values between those of the node.
    for (Split& best : best_) {
      if (best.feature != feature || best.bin == 0) continue;
      const std::vector<double>& values = cuts.values();
      best.threshold = threshold_between(values[best.bin - 1], *best.threshold);
      best.bin = static_cast<int32_t>(std::lower_bound(values.begin(), values.end(), *best.threshold) - values.begin());
    }
  }

  // For each search, among the columns so far.
  std::vector<Split>& best() { return best_; }

 private:
  // A node's progress along the column.
  struct Progress {
    GradientSum missing;
    GradientSum through;
    GradientSum stored;  // the sums and the number of all its entries
    uint32_t entries = 0;
    uint32_t bin = 0;  // the last that it had rows in
  };

  // Adds some of a node's rows to its left side. If they open a new bin, the split before them is evaluated first, and
  // keeps their value in its threshold for now.
  void pass(size_t search, uint32_t bin, GradientSum sums) {
    Progress& at = progress_[search];
    if (bin != at.bin && searches_[search]->features->contains(feature_)) {
      Split& best = best_[search];
      const auto last = static_cast<int32_t>(at.bin);
      SplitEvaluator(losses_[search], feature_, static_cast<int32_t>(cuts_->bins()), searches_[search]->totals[0],
                     at.missing, best)
          .threshold(last, at.through);
      if (best.feature == feature_ && best.bin == last)
        best.threshold = last > 0 ? cuts_->values()[bin - 1] : -kInfinity;
    }
    at.bin = bin;
    at.through = at.through + sums;
    if (bin == kMissingBin) at.missing = at.through;
  }

  const SplitParams& params_;
  Span<const ScannedRow> rows_;
  Span<SplitSearch* const> searches_;
  Span<const uint32_t> sizes_;
  std::vector<Split> best_;

  // The current column.
  int32_t feature_ = 0;
  const FeatureCuts* cuts_ = nullptr;
  std::vector<Progress> progress_;
  std::vector<LeafLoss> losses_;
};

}  // namespace histboost::exact
