#include "core/data/find_cuts.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/data/column_sketch.h"
#include "core/data/device_table.h"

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
    for (size_t i = begin; i < end; ++i) ranks[i] = __builtin_clzll(row_lot(first_row + i));
  });
  return ranks;
}

// The value, zero or missing, that nearly all rows have, if there is one. A factor's zero does not count, since which
// level has that code depends on the batches.
std::optional<double> usual_value(const Feature& feature, const Summary& summary, size_t rows) {
  constexpr size_t kOneIn = 6;  // an entry costs about as much time and space as this many dense cells
  const size_t zeros = feature.label_ranks.empty() ? summary.zeros : 0;
  if ((rows - std::max(zeros, summary.missing)) * kOneIn > rows) return std::nullopt;
  return zeros > summary.missing ? 0 : kNaN;
}

Cuts assemble(const Schema& schema, std::vector<Summary> summaries, size_t rows) {
  size_t candidates = 0;
  for (size_t f = 0; f < summaries.size(); ++f) candidates += usual_value(schema[f], summaries[f], rows).has_value();
  Cuts cuts;
  for (size_t f = 0; f < summaries.size(); ++f) {
    // Sparse storage has a cost for every row, which only a good number of columns can repay.
    const std::optional<double> usual = candidates >= 32 ? usual_value(schema[f], summaries[f], rows) : std::nullopt;
    cuts.emplace_back(schema[f].categorical, std::move(summaries[f].values), usual);
  }
  return cuts;
}

// Each rank is sent the sketches of every so-manyth feature, finishes them, and tells the others.
std::vector<Summary> finish_together(Context& context, Group group, const Schema& schema,
                                     std::vector<ColumnSketch>& sketches) {
  const size_t ranks = group.size();
  std::vector<size_t> nonzero(sketches.size());
  for (size_t f = 0; f < sketches.size(); ++f) nonzero[f] = sketches[f].nonzero();
  group.fold_each<size_t>("counting values", nonzero);

  std::vector<Message> messages(ranks);
  for (size_t f = 0; f < sketches.size(); ++f) {
    sketches[f].narrow(nonzero[f]);
    if (f % ranks != group.rank()) sketches[f].send(messages[f % ranks]);
  }
  std::vector<Bytes> parts(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) parts[rank] = messages[rank].bytes();
  for (const Bytes part : group.exchange("merging sketches", parts)) {
    MessageReader theirs(part);
    for (size_t f = group.rank(); !theirs.is_done(); f += ranks) sketches.at(f).merge(theirs);
  }

  std::vector<Summary> summaries(sketches.size());
  context.parallel_for(sketches.size(), [&](size_t f, int) {
    if (f % ranks == group.rank()) summaries[f] = sketches[f].finish(schema[f]);
  });
  Message own;
  for (size_t f = group.rank(); f < sketches.size(); f += ranks) {
    own.put(summaries[f].values, summaries[f].zeros, summaries[f].missing);
  }
  parts = group.gather("sharing cuts", own.bytes());
  std::vector<MessageReader> readers(parts.begin(), parts.end());
  for (size_t f = 0; f < sketches.size(); ++f) {
    readers[f % ranks].take(summaries[f].values, summaries[f].zeros, summaries[f].missing);
  }
  return summaries;
}

}  // namespace

Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin, Span<const double> weights, Elsewhere elsewhere) {
  const RowShare& share = elsewhere.rows;
  const size_t bins = value_bins(max_bin);
  std::vector<ColumnSketch> sketches;
  std::vector<Summary> summaries;
  const auto finish = [&](size_t f) { summaries[f] = sketches[f].finish(source.schema()[f]); };

  size_t first_row = 0;
  bool finished = false;
  source.reset();
  while (const Batch* batch = source.next()) {
    const Schema& schema = source.schema();
    sketches.resize(schema.size(), ColumnSketch(bins, sample_limit(schema.size() + elsewhere.columns, bins)));
    summaries.resize(schema.size());
    const size_t size = batch->table.rows;
    if (!weights.empty() && first_row + size > weights.size()) fail("The data has changed: it has more rows.");
    const Buffer<uint8_t> ranks = rank_rows(context, share.first_row + first_row, size);
    BatchRows rows{share.first_row + first_row, ranks.data(), weights.empty() ? nullptr : weights.data() + first_row,
                   0};
    for_each_window(*batch, [&](const Window& window) {
      const size_t end = window.begin() + window.rows();
      if (!weights.empty()) rows.total_weight = std::accumulate(rows.weights + window.begin(), rows.weights + end, 0.0);
      // Finishing each feature straight after its last rows keeps one sample a thread in memory, not all of them.
      finished = end == size && source.exhausted() && share.group.is_alone();
      for_each_feature(context, schema.size(), window.rows(), [&](size_t f) {
        sketches[f].add(window, f, schema[f].categorical, rows);
        if (finished) finish(f);
      });
    });
    first_row += size;
  }
  if (!share.group.is_alone()) {
    summaries = finish_together(context, share.group, source.schema(), sketches);
  } else if (!finished) {
    for_each_feature(context, sketches.size(), first_row, finish);
  }
  return assemble(source.schema(), std::move(summaries), share.group.fold("counting rows", first_row));
}

}  // namespace histboost
