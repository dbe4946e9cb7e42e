#pragma once

#include <functional>
#include <vector>

#include "core/cpu/per_thread.h"
#include "core/cpu/split/column_splitter.h"

namespace histboost::cpu {

// Finds splits in histograms that were summed across ranks. It keeps them, for the subtraction trick.
class ReducedSplitter {
 public:
  // Writes the plain sums of some slots for a pair's built sibling, as a BinSink takes them.
  using Source = std::function<void(size_t pair, size_t output, size_t first_slot, Span<FixedPair> bins)>;

  ReducedSplitter(Context& context, const Layout& layout, Span<const uint8_t> has_missing, size_t leaf_size);

  // The columns to search, in the order of their features, and with their slots numbered afresh from 0.
  void start_tree(const SplitParams& params, std::vector<Column> columns);

  void run(Span<SiblingPair> pairs, const Source& source);

 private:
  // A dense column alone, or a run of sparse ones, which are too short to fill vector lanes one at a time.
  struct ColumnBatch {
    Span<const Column> columns;
    size_t first_slot;
    size_t slots;
    bool screenable;  // whether its every split is one of its slots, so that one scan bounds them all
  };

  struct Worker {
    ColumnSplitter splitter;
    Buffer<FixedPair> bins;
    Histogram built;
    Histogram derived;
  };

  void load(const ColumnBatch& batch, GradientSum total, FixedPair* bins, HistogramView out) const;
  void search(const ColumnBatch& batch, const SiblingPair& pair, HistogramView built, Worker& worker,
              std::array<Split, 2>& best) const;

  Context& context_;
  Span<const uint8_t> has_missing_;
  size_t leaf_size_;
  PerThread<Worker> workers_;
  std::vector<Histogram> histograms_;
  size_t histogram_slots_ = 0;

  SplitParams params_;
  std::vector<Column> columns_;
  std::vector<ColumnBatch> batches_;
};

}  // namespace histboost::cpu
