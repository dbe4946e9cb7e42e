#pragma once

#include "core/backend/backend.h"
#include "core/cpu/partition/node_rows.h"
#include "core/cpu/partition/partitioner.h"
#include "core/tree/fixed_point.h"
#include "core/tree/sampling.h"

namespace histboost::cpu {

MaxGradient measure_gradients(Simd simd, Span<const Gradient> gradients);

// Every row's gradients: as floats for the round, and in fixed point for the current tree.
class RowGradients {
 public:
  RowGradients(Context& context, const TrainingTask& task);

  // The work waits for sample_root(), which measures each stripe's gradients while they are still in the cache.
  void compute(const Objective& objective, size_t model) { due_.emplace(objective, model); }
  void set(size_t first_output, Span<const Gradient> gradients);
  void borrow(Span<const Gradient> gradients);
  void sample_by_gradient(size_t output, double fraction, Random tree);

  // Those of all the outputs.
  Span<const Gradient> exact();

  // Draws the sample into `rows` as their root, and measures its gradients.
  MaxGradient sample_root(size_t output, const RowSample& sample, NodeRows& rows,
                          PerThread<RowPartitioner>& partitioners);
  std::vector<RoundingStats> round(size_t output, NodeRows& rows, const FixedPoint& format);

  // The tree's kth output.
  Planes planes(size_t k) const { return planes_.from(k * task_.rows()); }

 private:
  void compute_due();
  template <class Kernel>
  auto with_sample(const Stripe& stripe, size_t output, const Kernel& kernel) const;

  Context& context_;
  const TrainingTask& task_;
  std::optional<std::pair<Objective, size_t>> due_;  // with its model, if the gradients are yet to be computed
  Buffer<Gradient> own_;
  const Gradient* exact_ = nullptr;  // those, or borrowed ones
  Buffer<uint8_t> left_out_;         // 1 for each row that is not in the tree's sample
  bool draws_all_ = true;            // if so, the rows that are left out have no gradients to hide
  std::array<Buffer<PackedPair>, kMaxPlanes> words_;
  Planes planes_{};
};

}  // namespace histboost::cpu
