#pragma once

#include "core/base/context.h"
#include "core/cpu/gradients.h"
#include "core/cpu/histogram/builder.h"
#include "core/cpu/split/tile_splitter.h"

namespace histboost::cpu {

// Builds an expansion's histograms and finds its best splits, in one parallel loop.
//
// A task is one tile of one sibling pair, which one thread takes from rows to best splits while it is in its cache. A
// task with too many rows, or with rows in several slabs of a file, is cut into chunks, and the thread that finishes
// the last chunk does the search.
class Splitter {
 public:
  Splitter(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing, size_t leaf_size,
           const RowGradients& gradients, const NodeRows& rows);

  size_t capacity() const;
  void start_tree(const SplitParams& params, const FeatureSet& features);
  void run(Span<SiblingPair> pairs);

  // Builds the nodes' histograms as run() would, and exports them instead of searching them.
  void sum_bins(Span<const int32_t> nodes, const BinSink& sink);

 private:
  struct TileTask {
    const SiblingPair* pair;
    const ActiveTile* active;
    std::array<size_t, 2> rows;  // the built sibling's, and the other's
    size_t chunks = 0;
    size_t chunks_done = 0;
    std::array<Split, 2> best{};
  };

  // The `begin`th to `end`th rows of a task's built sibling.
  struct Chunk {
    TileTask* task;
    size_t begin;
    size_t end;
  };

  struct Worker {
    HistogramBuilder builder;
    TileSplitter splitter;
    Histogram built;
    Histogram derived;
    std::vector<FixedPair> bins{};  // on their way to a sink
  };

  void make_tasks(Span<SiblingPair> pairs);
  std::vector<Chunk> make_chunks(size_t slab);
  void build_chunk(const Chunk& chunk, Worker& worker);
  bool merge_chunk(TileTask& task, HistogramView from, HistogramView to);
  void search(TileTask& task, HistogramView built, Worker& worker);
  void export_bins(const TileTask& task, HistogramView built, Worker& worker);
  bool is_packed(const TileTask& task, size_t rows) const;
  HistogramView stored(int32_t histogram, const TileTask& task, size_t rows) const;

  Context& context_;
  size_t leaf_size_;
  const RowGradients& gradients_;
  const NodeRows& rows_;
  Tiles tiles_;
  PerThread<Worker> workers_;
  std::vector<Histogram> histograms_;
  std::array<std::mutex, 64> locks_;  // each for the tasks with its number, modulo 64

  SplitParams params_;
  std::vector<ActiveTile> active_;
  std::vector<TileTask> tasks_;
  const BinSink* sink_ = nullptr;  // during sum_bins()
};

}  // namespace histboost::cpu
