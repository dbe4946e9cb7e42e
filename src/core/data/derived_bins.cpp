#include "core/data/derived_bins.h"

#include "core/data/bin_rows.h"
#include "core/data/find_cuts.h"

namespace histboost {
namespace {

void derive_column(const Batch& batch, const Schema& schema, const DerivedFeature& feature, Span<double> out) {
  const Window window(batch, 0, out.size());
  std::array<std::optional<CellReader>, kMostInputs> readers;
  for (size_t i = 0; i < feature.inputs.size(); ++i) readers[i].emplace(window, feature.inputs[i]);
  for (size_t first = 0; first < out.size(); first += readers[0]->count) {
    std::array<const double*, kMostInputs> inputs{};
    for (size_t i = 0; i < feature.inputs.size(); ++i) readers[i]->next(), inputs[i] = readers[i]->values;
    derive(schema, feature, {inputs.data(), inputs.size()}, out.subspan(first, readers[0]->count));
  }
}

void bin_column(Context& whole, Span<const double> values, size_t max_bin, KnownColumns::Column& column) {
  Context alone(whole, 1);
  column.summary = ColumnSketch::summarise(values, value_bins(max_bin), alone.simd());
  TableSource source({values.size(), 1, std::vector<DenseColumn>{values.data()}}, {{FeatureKind::number}});
  column.bins = bin_matrix(alone, source, values.size(), {FeatureCuts(false, column.summary.values, std::nullopt)}, "");
}

}  // namespace

KnownColumns::Column& KnownColumns::column_for(const DerivedFeature& feature, size_t max_bin) {
  const std::lock_guard lock(mutex_);
  return columns_[{max_bin, feature.kind, feature.inputs, feature.keys, feature.values}];
}

std::optional<DerivedBins> bin_derived_columns(Context& context, BatchSource& source, const Schema& schema,
                                               const TrainingValues& own_values, size_t max_bin, KnownColumns* known) {
  if (!schema.lexicons.empty() || !context.across_rows().is_alone()) return std::nullopt;
  source.reset();
  const Batch* batch = source.next();
  if (batch == nullptr || !source.exhausted()) return std::nullopt;
  const size_t rows = batch->table.rows, count = schema.derived.size();
  const bool is_dense = std::holds_alternative<std::vector<DenseColumn>>(batch->table.cells);
  if (!is_dense || rows > sample_limit(count, value_bins(max_bin))) return std::nullopt;

  std::vector<KnownColumns::Column> unshared(count);
  std::vector<KnownColumns::Column*> columns;
  for (size_t d = 0; d < count; ++d) {
    const bool is_shared = known != nullptr && !schema.derived[d].has_table();
    columns.push_back(is_shared ? &known->column_for(schema.derived[d], max_bin) : &unshared[d]);
  }
  PerThread<Buffer<double>> scratch(context, [rows] { return Buffer<double>(rows); });
  const auto complete = [&](size_t d, int thread) {
    if (columns[d]->bins) return;
    if (schema.derived[d].has_table()) {
      if (own_values.at(d).size() != rows) fail("The matrix is damaged: rows are absent.");
      std::copy_n(own_values[d].data(), rows, scratch[thread].data());
    } else {
      derive_column(*batch, schema, schema.derived[d], scratch[thread]);
    }
    bin_column(context, scratch[thread], max_bin, *columns[d]);
  };
  // A column that another cohort has in hand is passed over at first, and by the end it is nearly always done.
  context.parallel_for(count, [&](size_t d, int thread) {
    if (const std::unique_lock lock(columns[d]->mutex, std::try_to_lock); lock) complete(d, thread);
  });
  DerivedBins bins;
  std::vector<ColumnSketch::Summary> summaries;
  for (size_t d = 0; d < count; ++d) {
    const std::lock_guard lock(columns[d]->mutex);
    complete(d, 0);
    bins.columns.push_back(columns[d]->bins.value());
    summaries.push_back(columns[d]->summary);
  }
  bins.cuts = assemble_cuts({std::vector(count, FeatureKind::number)}, std::move(summaries), rows);
  return bins;
}

}  // namespace histboost
