#include "core/data/find_cuts.h"

#include <algorithm>
#include <utility>

#include "core/base/buffer.h"
#include "core/base/random.h"
#include "core/data/column_sketch.h"

namespace histboost {
namespace {

using Summary = ColumnSketch::Summary;

// The missing bin comes on top of `max_bin`, except where that would widen every cell.
size_t value_bins(size_t max_bin) {
  return max_bin == kMostByteBins + 1 ? kMostByteBins : std::min(max_bin, kMostBins);
}

// Hundreds of values a bin, unless the features are so many that their samples would fill memory.
size_t sample_limit(size_t features, size_t bins) {
  constexpr size_t kAllValues = size_t{1} << 24;
  return std::max(std::min(kAllValues / std::max<size_t>(features, 1), size_t{1} << 17), 16 * bins);
}

Buffer<uint8_t> rank_rows(Context& context, size_t first_row, size_t rows) {
  Buffer<uint8_t> ranks(rows);
  context.parallel_blocks(rows, 65536, [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) ranks[i] = __builtin_clzll(Random().bits(first_row + i) | 1);
  });
  return ranks;
}

Density density_of(const Summary& summary, size_t rows) {
  constexpr size_t kOneIn = 6;  // an entry costs about as much time and space as this many dense cells
  if ((rows - std::max(summary.zeros, summary.missing)) * kOneIn > rows) return Density::dense;
  return summary.zeros > summary.missing ? Density::mostly_zero : Density::mostly_missing;
}

Cuts assemble(const Schema& schema, std::vector<Summary> summaries, size_t rows) {
  // Sparse storage has a cost for every row, which only a good number of columns can repay.
  const bool any_sparse = std::count_if(summaries.begin(), summaries.end(), [&](const Summary& summary) {
                            return density_of(summary, rows) != Density::dense;
                          }) >= 32;
  Cuts cuts;
  for (size_t f = 0; f < summaries.size(); ++f) {
    Summary& summary = summaries[f];
    const Density density = any_sparse ? density_of(summary, rows) : Density::dense;
    cuts.emplace_back(schema[f].categorical, std::move(summary.values), density);
  }
  return cuts;
}

}  // namespace

Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin) {
  const size_t bins = value_bins(max_bin);
  std::vector<ColumnSketch> sketches;
  std::vector<Summary> summaries;
  const auto for_each_feature = [&](const auto& body) {
    context.parallel_blocks(sketches.size(), 1 + sketches.size() / 512, [&](size_t begin, size_t end, int) {
      for (size_t f = begin; f < end; ++f) body(f);
    });
  };
  const auto finish = [&](size_t f) { summaries[f] = sketches[f].finish(source.schema()[f]); };

  size_t rows = 0;
  bool finished = false;
  source.reset();
  while (const Batch* batch = source.next()) {
    const Schema& schema = source.schema();
    while (sketches.size() < schema.size()) {
      sketches.emplace_back(schema[sketches.size()].categorical, bins, sample_limit(schema.size(), bins));
    }
    summaries.resize(schema.size());
    const size_t size = batch->table.rows;
    const Buffer<uint8_t> ranks = rank_rows(context, rows, size);
    for (size_t begin = 0, end = 0; begin < size; begin = end) {
      end = std::min(size, begin + Window::longest(*batch));
      const Window window(*batch, begin, end);
      // Finishing each feature straight after its last rows keeps one sample a thread in memory, not all of them.
      finished = end == size && source.exhausted();
      for_each_feature([&](size_t f) {
        sketches[f].add(window, f, ranks.data());
        if (finished) finish(f);
      });
    }
    rows += size;
  }
  if (!finished) for_each_feature(finish);
  return assemble(source.schema(), std::move(summaries), rows);
}

}  // namespace histboost
