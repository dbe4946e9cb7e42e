#pragma once

#include "core/backend/backend.h"
#include "core/cpu/predict/predictor.h"
#include "core/data/bin_rows.h"
#include "core/predict/compiled_forest.h"

namespace histboost::cpu {

// Keeps a matrix's margins up to date on the CPU, directly in the caller's array.
class CpuMargins final : public Margins {
 public:
  CpuMargins(Context& context, const BinnedMatrix& matrix, Span<double> values)
      : context_(context),
        matrix_(matrix),
        values_(values),
        partitioners_(make_partitioners(context, matrix.layout(), matrix.pages.front().rows())) {}

  void add(const BinnedForest& forest) override {
    const ForestPlan plan(context_, forest, matrix_.layout());
    Predictor predictor(context_, plan, {}, matrix_.pages.front().rows(), partitioners_);
    for_each_block(predictor.task_rows(matrix_.rows()), [&](const Page& page, size_t first, size_t count, int thread) {
      predictor.add({page, first, count}, of(page, 0), matrix_.rows(), thread);
    });
  }

  void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) override {
    const size_t block = partition_block_rows(context_, matrix_.layout(), matrix_.rows());
    for_each_block(block, [&](const Page& page, size_t first, size_t count, int thread) {
      const Buffer<PageRow> rows(count);
      partitioners_[thread].find_leaves(page, tree, 0, list_rows(first, rows, context_.simd()),
                                        &leaves[page.first_row()]);
    });
  }

  double* of(const Page& page, size_t output) const { return &values_[output * matrix_.rows() + page.first_row()]; }
  PerThread<RowPartitioner>& partitioners() { return partitioners_; }

 private:
  // Calls visit(page, first, count, thread) for blocks of the matrix's rows.
  template <class Visit>
  void for_each_block(size_t block, const Visit& visit) {
    context_.parallel_blocks(matrix_.rows(), block, [&](size_t begin, size_t end, int thread) {
      const PageLease lease(matrix_, begin / matrix_.layout().page_rows());
      visit(*lease, begin - lease->first_row(), end - begin, thread);
    });
  }

  Context& context_;
  const BinnedMatrix& matrix_;
  Span<double> values_;
  PerThread<RowPartitioner> partitioners_;
};

// A page is to stay in the cache until it is used, but each thread must have several blocks of it.
inline size_t temporary_page_rows(const Context& context, const Layout& layout) {
  constexpr size_t kThreadBytes = size_t{1} << 20;
  size_t rows = kMostPageRows;
  while (rows > 4 * kBlockRows * context.threads() &&
         Page::dense_bytes(layout, rows) > kThreadBytes * context.threads())
    rows /= 2;
  return rows;
}

// Adds the trees to raw rows. Each page is used as soon as it is binned, while it is still cached, and then dropped.
// The plan is of the forest, on its own bins.
inline void add_forest(Context& context, const CompiledForest& forest, const ForestPlan& plan, TreeRange range,
                       const Batch& batch, Span<double> margins) {
  const Layout& layout = forest.binning().layout;
  const size_t rows = batch.table.rows;
  const size_t page_rows = temporary_page_rows(context, layout);
  PerThread<RowPartitioner> partitioners = make_partitioners(context, layout, std::min(rows, page_rows));
  Predictor predictor(context, plan, range, std::min(rows, page_rows), partitioners);
  PassingStore store([&](const Page& page) {
    context.parallel_blocks(page.rows(), predictor.task_rows(page.rows()), [&](size_t begin, size_t end, int thread) {
      predictor.add({page, begin, end - begin}, &margins[page.first_row()], rows, thread);
    });
  });
  PageWriter writer(context, layout, rows, store, page_rows);
  bin_batch(batch, forest.binning(), writer);
}

}  // namespace histboost::cpu
