#pragma once

// The root histograms of a round's trees, where there is a tree for each of several outputs, such as classes.
//
// Their roots all have the same rows, so a row goes to the same bins in each. A counter here has a vector lane for each
// of four outputs, and one addition serves them all. It is only for tiles of bytes, and for one plane of gradients.

#include "core/cpu/histogram/histogram.h"
#include "core/cpu/histogram/tiles.h"

namespace histboost::cpu {

class RootHistograms {
 public:
  // Whether that is quicker than a root for each tree, if a tree draws this share of the columns.
  static bool repay(const Context& context, const Tiles& tiles, size_t outputs, double share);

  RootHistograms(Context& context, const Tiles& tiles, size_t outputs);

  // `gradients` is rows x outputs. Each output is rounded to the first format that the grower will choose for it.
  void build(Span<const Gradient> gradients);

  // Null if the output's gradients do not fit a narrow format.
  const Histogram* of(size_t output) const { return formats_[output] ? &histograms_[output] : nullptr; }

 private:
  struct TileBundle {
    const Tile* tile;
    const Bundle* bundle;
  };

  struct Worker {
    Buffer<PackedPair> words;  // of a run's rows, and within those by lane
    Buffer<uint8_t> cells;     // of the run, for each bundle of a pass
    // By bundle, then by value, and then by lane. They are clear between tasks.
    Buffer<PackedPair> packed;
    std::vector<FixedPair> wide;
  };

  void round_run(const Gradient* gradients, size_t first_output, size_t rows, PackedPair* words) const;
  void add_run(const Page& page, size_t first, size_t rows, Span<const TileBundle> bundles, Worker& worker) const;
  void finish(const TileBundle& own, const FixedPair* counters, const HistogramView& out) const;

  Context& context_;
  const Tiles& tiles_;
  std::vector<TileBundle> bundles_;
  size_t task_bundles_;
  PerThread<Worker> workers_;
  std::vector<std::optional<FixedPoint::Narrow>> formats_;
  std::vector<Histogram> histograms_;
};

}  // namespace histboost::cpu
