#include "core/data/find_cuts.h"

#include "core/data/device_table.h"

namespace histboost {
namespace {

using Summary = ColumnSketch::Summary;

Buffer<uint8_t> sampling_levels(Context& context, size_t first_row, size_t rows) {
  Buffer<uint8_t> levels(rows);
  context.parallel_blocks(rows, 65536, [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) levels[i] = __builtin_clzll(index_hash(first_row + i));
  });
  return levels;
}

// The value, zero or missing, that nearly all rows have, if there is one. A factor's zero does not count, since which
// level has that code depends on the batches.
std::optional<double> default_value(const Schema& schema, size_t f, const Summary& summary, size_t rows) {
  constexpr size_t kOneIn = 6;  // an entry costs about as much time and space as this many dense cells
  const size_t zeros = schema.count_levels(f) == 0 ? summary.zeros : 0;
  if ((rows - std::max(zeros, summary.missing)) * kOneIn > rows) return std::nullopt;
  return zeros > summary.missing ? 0 : kNaN;
}

// Features are assigned to ranks in turn. Each is sent its features' sketches, finishes them, and tells the others.
std::vector<Summary> finish_together(Context& context, Communicator ranks, const Schema& schema,
                                     std::vector<ColumnSketch>& sketches) {
  std::vector<size_t> nonzero(sketches.size());
  for (size_t f = 0; f < sketches.size(); ++f) nonzero[f] = sketches[f].nonzero();
  ranks.allreduce_each<size_t>("counting values", nonzero);

  std::vector<Message> messages(ranks.size());
  for (size_t f = 0; f < sketches.size(); ++f) {
    sketches[f].narrow(nonzero[f]);
    if (f % ranks.size() != ranks.rank()) sketches[f].send(messages[f % ranks.size()]);
  }
  std::vector<Bytes> parts(ranks.size());
  for (size_t rank = 0; rank < ranks.size(); ++rank) parts[rank] = messages[rank].bytes();
  for (const Bytes part : ranks.exchange("merging sketches", parts)) {
    MessageReader theirs(part);
    for (size_t f = ranks.rank(); !theirs.is_done(); f += ranks.size()) sketches.at(f).merge(theirs);
  }

  std::vector<Summary> summaries(sketches.size());
  context.parallel_for(sketches.size(), [&](size_t f, int) {
    if (f % ranks.size() == ranks.rank()) summaries[f] = sketches[f].finish(schema, f);
  });
  Message own;
  for (size_t f = ranks.rank(); f < sketches.size(); f += ranks.size()) {
    own.put(summaries[f].values, summaries[f].zeros, summaries[f].missing);
  }
  parts = ranks.gather("sharing cuts", own.bytes());
  std::vector<MessageReader> readers(parts.begin(), parts.end());
  for (size_t f = 0; f < sketches.size(); ++f) {
    readers[f % ranks.size()].take(summaries[f].values, summaries[f].zeros, summaries[f].missing);
  }
  return summaries;
}

}  // namespace

size_t value_bins(size_t max_bin) {
  return max_bin == kMostByteBins + 1 ? kMostByteBins : std::min(max_bin, kMostBins);
}

size_t sample_limit(size_t features, size_t bins) {
  constexpr size_t kAllValues = size_t{1} << 24;
  return std::max(std::min(kAllValues / std::max<size_t>(features, 1), size_t{1} << 17), 16 * bins);
}

Cuts assemble_cuts(const Schema& schema, std::vector<Summary> summaries, size_t rows) {
  size_t candidates = 0;
  for (size_t f = 0; f < summaries.size(); ++f) candidates += default_value(schema, f, summaries[f], rows).has_value();
  Cuts cuts;
  for (size_t f = 0; f < summaries.size(); ++f) {
    // Sparse storage has a cost for every row, which only a good number of columns can repay.
    const std::optional<double> value = candidates >= 32 ? default_value(schema, f, summaries[f], rows) : std::nullopt;
    cuts.emplace_back(schema.is_categorical(f), std::move(summaries[f].values), value);
  }
  return cuts;
}

Cuts find_cuts(Context& context, BatchSource& source, size_t max_bin, Span<const double> weights) {
  const Communicator ranks = context.across_rows();
  // The sample goes by the rows' numbers among those of all the ranks.
  const size_t rows_before = ranks.is_alone() ? 0 : ranks.count_before("counting rows", source.count_rows());
  const size_t bins = value_bins(max_bin);
  std::vector<ColumnSketch> sketches;
  std::vector<Summary> summaries;
  const auto start_sketches = [&] {
    if (!sketches.empty()) return;
    const size_t features = source.schema().size();
    const size_t limit = sample_limit(context.across_columns().allreduce("counting columns", features), bins);
    sketches.resize(features, ColumnSketch(bins, limit));
    summaries.resize(features);
  };
  const auto finish = [&](size_t f) { summaries[f] = sketches[f].finish(source.schema(), f); };

  size_t first_row = 0;
  bool finished = false;
  for (source.reset(); const Batch* batch = source.next();) {
    start_sketches();
    const Schema& schema = source.schema();
    const size_t size = batch->table.rows;
    if (!weights.empty() && first_row + size > weights.size()) fail("The data has changed: it has more rows.");
    const Buffer<uint8_t> levels = sampling_levels(context, rows_before + first_row, size);
    BatchRows rows{rows_before + first_row, levels.data(), weights.empty() ? nullptr : weights.data() + first_row,
                   context.simd()};
    for_each_window(*batch, [&](const Window& window) {
      const size_t end = window.begin() + window.rows();
      if (!weights.empty()) rows.total_weight = std::accumulate(rows.weights + window.begin(), rows.weights + end, 0.0);
      // Finishing each feature straight after its last rows keeps one sample a thread in memory, not all of them.
      rows.are_last = finished = end == size && source.exhausted() && ranks.is_alone();
      for_each_feature(context, schema.size(), window.rows(), [&](size_t f) {
        sketches[f].add(window, f, schema.is_categorical(f), rows);
        if (finished) finish(f);
      });
    });
    first_row += size;
  }
  start_sketches();
  if (!ranks.is_alone()) {
    summaries = finish_together(context, ranks, source.schema(), sketches);
  } else if (!finished) {
    for_each_feature(context, sketches.size(), first_row, finish);
  }
  return assemble_cuts(source.schema(), std::move(summaries), ranks.allreduce("counting rows", first_row));
}

}  // namespace histboost
