#include "core/boost/margins.h"

#include "core/cpu/cpu.h"
#include "core/cpu/predict/margins.h"
#include "core/gpu/gpu.h"

namespace histboost {

std::unique_ptr<Backend> make_backend(Context& context) {
  return context.placement().ordinal < 0 ? cpu::make_backend(context) : gpu::make_backend(context);
}

void start_margins(Context& context, Span<const double> start, Span<const double> base_margins, Span<double> margins) {
  const size_t rows = margins.size() / start.size();
  if (!base_margins.empty() && base_margins.size() != margins.size()) {
    fail("`base_margin` must have ", start.size(), " value(s) for each of the ", rows, " rows, but has ",
         base_margins.size(), " in all.");
  }
  context.parallel_blocks(rows, 262144, [&](size_t begin, size_t end, int) {
    for (size_t k = 0, first = begin; k < start.size(); ++k, first += rows) {
      if (base_margins.empty()) {
        std::fill_n(&margins[first], end - begin, start[k]);
      } else {
        std::copy_n(&base_margins[first], end - begin, &margins[first]);
      }
    }
  });
}

void add_trees(Context& context, const BinnedForest& forest, const BinnedMatrix& matrix, Span<double> margins) {
  if (margins.empty() || forest.trees.empty()) return;
  const std::unique_ptr<Backend> backend = make_backend(context);
  const std::unique_ptr<Margins> sums = backend->make_margins(matrix, margins);
  sums->add(forest);
  sums->fetch(0, margins.size());
}

// A table on a GPU is worked on where it is.
void add_trees(Context& context, const CompiledForest& forest, const Batch& batch, Span<double> margins) {
  if (const auto* table = dynamic_cast<const gpu::GpuTable*>(device_table(batch))) {
    return table->add_forest(context, batch, forest, margins);
  }
  if (context.placement().ordinal < 0) {
    const cpu::ForestPlan plan(context, forest.forest(), forest.binning().layout);
    return cpu::add_forest(context, forest, plan, {}, batch, margins);
  }
  HeapStore store;
  add_trees(context, forest.forest(), forest.bin(context, batch, store), margins);
}

void add_trees(Context& context, const ForEachTree& trees, size_t features, BatchSource& source, size_t rows,
               Span<double> margins) {
  std::optional<CompiledForest> forest;
  for_each_batch(source, rows, margins, [&](const Batch& batch, Span<double> part) {
    if (!forest) forest.emplace(context, as_one_run(trees), features, absent_value(batch));
    add_trees(context, *forest, forest->narrow(batch), part);
  });
}

std::optional<double> absent_value(const Batch& batch) {
  return std::holds_alternative<SparseLines>(batch.table.cells) ? std::optional(batch.absent_value()) : std::nullopt;
}

void for_each_batch(BatchSource& source, size_t rows, Span<double> margins,
                    const std::function<void(const Batch&, Span<double>)>& change) {
  std::vector<double> part;
  size_t first = 0;
  for (source.reset(); const Batch* batch = source.next(); first += batch->table.rows) {
    const size_t size = batch->table.rows;
    if (first + size > rows) fail("The matrix is damaged: rows are absent.");
    if (size == 0) continue;
    if (size == rows) return change(*batch, margins);
    const size_t outputs = margins.size() / rows;
    part.resize(size * outputs);
    for (size_t k = 0; k < outputs; ++k) std::copy_n(&margins[k * rows + first], size, &part[k * size]);
    change(*batch, part);
    for (size_t k = 0; k < outputs; ++k) std::copy_n(&part[k * size], size, &margins[k * rows + first]);
  }
}

void number_leaves(Tree& tree, int32_t output) {
  tree.output = output;
  tree.leaf_size = 1;
  tree.weight = 1;
  tree.values.resize(tree.nodes.size());
  std::iota(tree.values.begin(), tree.values.end(), 0.0);
}

void warn_of_other_cuts(Context& context, const std::string& data) {
  context.warn(data + " was binned with other cuts than the training data, so its predictions are approximate. " +
               "Make it with `ref` set to the training data, or with `xgb.DMatrix()`.");
}

void fail_for_lack_of_values(const std::string& user, const std::string& data) {
  fail(user, " needs the values of ", data,
       ", but a quantile matrix keeps only their bins. Make it with `xgb.DMatrix()` or `xgb.ExtMemDMatrix()`.");
}

}  // namespace histboost
