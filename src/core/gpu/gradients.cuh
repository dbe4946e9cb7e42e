#pragma once

#include "core/backend/backend.h"
#include "core/gpu/device_matrix.cuh"
#include "core/gpu/exact_sum.cuh"
#include "core/gpu/partition/draw_rows.cuh"
#include "core/gpu/ranking.cuh"
#include "core/tree/fixed_point.h"
#include "core/tree/sampling.h"

namespace histboost::gpu {

// A format that the host has chosen, or else the first for a sample that only the device has measured yet.
class FormatChoice {
 public:
  explicit FormatChoice(const FixedPoint& format) : given_(format) {}
  explicit FormatChoice(double leaf_hessian) : leaf_hessian_(leaf_hessian), is_first_(true) {}

  int planes() const { return given_.planes(); }
  __device__ FixedPoint for_sample(const SampleStats& sample) const {
    return is_first_ ? FixedPoint(sample.max_gradient, leaf_hessian_) : given_;
  }

 private:
  FixedPoint given_{{}, 0};
  double leaf_hessian_ = 0;
  bool is_first_ = false;
};

// Every row's gradients: as floats for the round, and in fixed point for the current tree.
class RowGradients {
 public:
  RowGradients(Device& device, const TrainingTask& task);

  // `margins` are those of all the models.
  void compute(const Objective& objective, size_t model, const double* margins);
  bool compute(const LambdaRank& loss, const double* margins);
  void set(size_t first_output, Span<const Gradient> gradients);
  void sample_by_gradient(size_t output, double fraction, Random tree);

  void expect_format(double leaf_hessian) { leaf_hessian_ = leaf_hessian; }
  // Lists each slab's sampled rows in its own part of `rows`, and measures their gradients.
  MaxGradient sample_root(const DeviceMatrix& matrix, size_t output, const RowSample& sample, uint32_t* rows);
  std::vector<RoundingStats> round(const DeviceMatrix& matrix, size_t output, const uint32_t* rows,
                                   const FixedPoint& format);

  // The same two without their waits. The rounding leaves statistics for round_blocks() of each slab and output, and
  // copies those of the slabs' samples to `told`, unless that is null.
  void queue_draw(const DeviceMatrix& matrix, size_t output, const RowSample& sample, uint32_t* rows);
  void queue_rounding(const DeviceMatrix& matrix, size_t output, const uint32_t* rows, FormatChoice format,
                      RoundingStats* block_stats, SampleStats* told);
  size_t round_blocks() const;

  uint32_t sampled(size_t slab) const { return host_slab_stats_.data()[slab].rows; }
  const SampleStats* sample_on_device() const { return slab_stats_.data(); }
  // The tree's kth output.
  Planes planes(size_t k) const { return planes_.from(k * rows_); }

 private:
  void round_on_device(const DeviceMatrix& matrix, size_t output, const uint32_t* rows, FormatChoice format);

  Device& device_;
  const TrainingTask& task_;
  const Stream& stream_;
  size_t rows_;
  size_t outputs_;
  size_t leaf_size_;
  DeviceArray<double> labels_;
  DeviceArray<double> lower_bounds_;
  DeviceArray<double> upper_bounds_;
  std::vector<DeviceArray<double>> weights_;  // by model
  DeviceArray<Gradient> exact_;
  std::array<DeviceArray<PackedPair>, kMaxPlanes> words_;
  Planes planes_{};

  std::optional<std::unique_ptr<RankingGradients>> ranking_;  // once it has been asked for
  DeviceArray<double> sizes_;
  ExactSummer summer_;

  std::optional<double> leaf_hessian_;        // from expect_format() until the rounding that it allowed is asked for
  DeviceArray<SampleStats> slab_stats_;       // one a slab
  DeviceArray<SampleStats> next_slab_stats_;  // which each draw clears for the next, to spare that a call
  PinnedArray<SampleStats> host_slab_stats_;
  PinnedArray<RoundingStats> block_stats_;  // one for each block of each output, written straight to the host
};

}  // namespace histboost::gpu
