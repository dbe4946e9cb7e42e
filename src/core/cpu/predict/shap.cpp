#include "core/cpu/cpu.h"

namespace histboost::cpu {
namespace {

struct ShapScratch {
  Buffer<Bin> bins;
  Buffer<double> sums;
  Buffer<double> columns;
  Buffer<double> log_slopes;
};

}  // namespace

void explain(Context& context, const ShapTask& task) {
  PerThread<ShapScratch> scratches(context, [&task] {
    return ShapScratch{Buffer<Bin>(task.bin_count()), Buffer<double>(task.sum_count()),
                       Buffer<double>(task.buffer_count()), Buffer<double>(task.log_slope_count())};
  });
  const size_t pieces = task.blocks() * task.outputs();
  std::atomic<size_t> started{0};
  std::atomic<size_t> finished{0};
  context.parallel_for(pieces, [&](size_t piece, int thread) {
    ++started;
    if (thread == 0) task.report(static_cast<double>(piece) / static_cast<double>(pieces));
    const size_t block = piece / task.outputs();
    const size_t output = piece % task.outputs();
    const ShapScratch& own = scratches[thread];
    task.read_bins(block, own.bins.data());
    std::fill(own.sums.begin(), own.sums.end(), 0.0);
    const ShapBlock rows{task.rows_in(block),  own.bins.data(),    own.sums.data(), task.stride(),
                         task.used_features(), own.columns.data(), nullptr,         0,
                         own.log_slopes.data()};
    for (const ShapTree& tree : task.forest.trees[output]) {
      context.checkpoint();
      vectorised(context.simd(), [&] { ShapWalk<kShapRows>(task.forest.arrays(), tree, rows).add(task.method); });
    }
    task.write_sums(block, output, own.sums.data());
    ++finished;

    // A piece of a huge forest takes seconds, and only this thread can notice an interrupt.
    while (thread == 0 && started == pieces && finished < pieces) {
      context.checkpoint();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  });
}

}  // namespace histboost::cpu
