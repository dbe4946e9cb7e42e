#pragma once

#include "core/cpu/split/column_splitter.h"

namespace histboost::cpu {

constexpr size_t kScreenedSlots = 128;
constexpr size_t kBatchesInTask = 32;

inline size_t max_batch_slots(const Layout& layout) {
  size_t most = kScreenedSlots;
  for (const Column& column : layout.columns()) most = std::max(most, column.slots());
  return most;
}

// Finds splits in histograms that were summed across ranks. It keeps them, for the subtraction trick.
class ReducedSplitter {
 public:
  // Writes the plain sums of some slots for a pair's built sibling, as a BinSink takes them.
  using Source = std::function<void(size_t pair, size_t output, size_t first_slot, Span<FixedPair> bins)>;

  ReducedSplitter(Context& context, const Layout& layout, Span<const uint8_t> has_missing, size_t leaf_size)
      : context_(context),
        has_missing_(has_missing),
        leaf_size_(leaf_size),
        workers_(context, [this, slots = max_batch_slots(layout)] {
          return Worker{{params_, slots, leaf_size_, context_.simd()},
                        Buffer<FixedPair>(slots),
                        {slots, leaf_size_},
                        {slots, leaf_size_}};
        }) {}

  // The columns to search, in the order of their features, and with their slots numbered afresh from 0.
  void start_tree(const SplitParams& params, std::vector<Column> columns) {
    params_ = params;
    columns_ = std::move(columns);
    batches_.clear();
    for (const Column& column : columns_) {
      const size_t slots = column.slots();
      const bool screenable = column.storage == Storage::sparse && !column.categorical &&
                              (!has_missing_[column.feature] || column.bins == 1);
      ColumnBatch* last = batches_.empty() ? nullptr : &batches_.back();
      if (screenable && last != nullptr && last->screenable && last->slots + slots <= kScreenedSlots) {
        last->columns = {last->columns.data(), last->columns.size() + 1};
        last->slots += slots;
      } else {
        batches_.push_back({{&column, 1}, column.first_slot, slots, screenable});
      }
    }
    const size_t slots = columns_.empty() ? 0 : columns_.back().first_slot + columns_.back().slots();
    if (slots > histogram_slots_) histograms_.clear();
    histogram_slots_ = std::max(histogram_slots_, slots);
  }

  void run(Span<SiblingPair> pairs, const Source& source) {
    for (const SiblingPair& pair : pairs) {
      while (histograms_.size() <= static_cast<size_t>(pair.histogram)) {
        histograms_.emplace_back(histogram_slots_, leaf_size_);
      }
    }
    const size_t parts = divide_up(batches_.size(), kBatchesInTask);
    std::vector<std::array<Split, 2>> bests(pairs.size() * parts);
    context_.parallel_for(bests.size(), [&](size_t task, int thread) {
      const SiblingPair& pair = pairs[task / parts];
      Worker& worker = workers_[thread];
      const size_t first = task % parts * kBatchesInTask;
      for (size_t i = first; i < std::min(batches_.size(), first + kBatchesInTask); ++i) {
        const ColumnBatch& batch = batches_[i];
        const HistogramView built =
            pair.keep ? histograms_[pair.histogram].view().from(batch.first_slot) : worker.built.view();
        for (size_t k = 0; k < leaf_size_; ++k) {
          source(task / parts, k, batch.first_slot, {worker.bins.data(), batch.slots});
          load(batch, pair.searches[pair.built].totals[k], worker.bins.data(), built.layer(k));
        }
        search(batch, pair, built, worker, bests[task]);
      }
    });
    for (size_t task = 0; task < bests.size(); ++task) keep_best(bests[task], pairs[task / parts]);
  }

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

  // Turns a batch's plain sums, which it overwrites, into running sums.
  void load(const ColumnBatch& batch, GradientSum total, FixedPair* bins, HistogramView out) const {
    for (const Column& column : batch.columns) {
      FixedPair* own = bins + (column.first_slot - batch.first_slot);
      const size_t slots = column.slots();
      if (column.storage == Storage::sparse) {
        FixedPair rest{round_to_integer(total.g), round_to_integer(total.h)};
        for (size_t bin = 0; bin < slots; ++bin) rest = rest - own[bin];
        own[column.default_bin] = own[column.default_bin] + rest;
      }
      FixedPair sum;
#pragma GCC unroll 4
      for (size_t bin = 0; bin < slots; ++bin) own[bin] = sum = sum + own[bin];
    }
    take_sums(context_.simd(), bins, batch.slots, out);
  }

  void search(const ColumnBatch& batch, const SiblingPair& pair, HistogramView built, Worker& worker,
              std::array<Split, 2>& best) const {
    const auto search_sibling = [&](int sibling, HistogramView sums) {
      const SplitSearch& node = pair.searches[sibling];
      if (!node.features) return;
      if (batch.screenable && worker.splitter.top_score(sums, batch.slots, node) <= best[sibling].score) return;
      for (const Column& column : batch.columns) {
        if (!node.features->contains(column.feature)) continue;
        worker.splitter.search(column, sums.from(column.first_slot - batch.first_slot), node, best[sibling]);
      }
    };
    search_sibling(pair.built, built);
    if (pair.size() == 1) return;
    const HistogramView parent = histograms_[pair.parent_histogram].view().from(batch.first_slot);
    const HistogramView derived = pair.keep ? parent : worker.derived.view();
    for (size_t k = 0; k < leaf_size_; ++k) {
      subtract_slots(context_.simd(), parent.layer(k), built.layer(k), batch.slots, derived.layer(k));
    }
    search_sibling(1 - pair.built, derived);
  }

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
