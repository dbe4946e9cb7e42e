#include "core/boost/predict.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/cpu/cpu.h"
#include "core/cpu/predict/margins.h"

namespace histboost {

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

void add_forest(Context& context, Placement placement, const BinnedForest& forest, const BinnedMatrix& matrix,
                Span<double> margins) {
  if (margins.empty() || forest.trees.empty()) return;
  const std::unique_ptr<Backend> backend = backend_for(context, placement);
  const std::unique_ptr<Margins> sums = backend->make_margins(matrix, margins);
  sums->add(forest);
  sums->fetch(0, margins.size());
}

void add_forest(Context& context, Placement placement, const CompiledForest& forest, const Batch& batch,
                Span<double> margins) {
  if (const auto* table = dynamic_cast<const gpu::GpuTable*>(device_table(batch))) {
    return table->add_forest(context, batch, forest, margins);
  }
  if (placement.ordinal < 0) return cpu::add_forest(context, forest, batch, margins);
  HeapStore store;
  add_forest(context, placement, forest.forest(), forest.bin(context, batch, store), margins);
}

void explain(Context& context, Placement placement, const ShapTask& task, Span<const double> start,
             Span<const double> base_margins) {
  const size_t rows = task.matrix.rows();
  const size_t others = task.result.size() - rows * start.size();
  const Span<double> intercepts = task.result.subspan(others, rows * start.size());
  start_margins(context, start, base_margins, intercepts);
  for (size_t i = 0; i < intercepts.size(); ++i) intercepts[i] += task.forest.expected[i / rows];
  context.parallel_blocks(others, kHugePageBytes / sizeof(double),
                          [&](size_t begin, size_t end, int) { std::fill_n(&task.result[begin], end - begin, 0.0); });
  if (rows == 0 || task.forest.features.empty()) return;
  placement.ordinal < 0 ? cpu::explain(context, task) : gpu::explain(context, placement, task);
}

}  // namespace histboost
