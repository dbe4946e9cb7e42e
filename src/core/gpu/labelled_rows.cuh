#pragma once

#include "core/backend/backend.h"
#include "core/gpu/exact_sum.cuh"

namespace histboost::gpu {

// Scores margins on the GPU, and finds the quantiles of their residuals.
class LabelledRows final : public DeviceRows {
 public:
  // Returns an array on the device with the leaf that each row reaches.
  using FindLeaves = std::function<const int32_t*(const BinnedForest&)>;

  LabelledRows(Device& device, const RowInfo& info, const double* margins, FindLeaves find_leaves);

  double mean_loss(Link link, const losses::Any& loss) override;
  std::optional<double> roc_area(Link link) override;
  std::vector<double> leaf_quantiles(const BinnedForest& tree, size_t output, const RowSample& sample,
                                     double alpha) override;

 private:
  // Four arrays with a number for each row: keys and values, before and after they are sorted.
  uint64_t* sorting_array(size_t index) {
    if (sorting_.size() == 0) sorting_ = DeviceArray<uint64_t>(4 * info_.rows);
    return sorting_.data() + index * info_.rows;
  }
  void sort(std::array<size_t, 2> keys, std::array<size_t, 2> values, size_t count, int bits);

  Device& device_;
  RowInfo info_;
  const double* margins_;
  FindLeaves find_leaves_;
  DeviceArray<double> labels_;
  DeviceArray<double> weights_;
  double total_weight_;
  ExactSummer summer_;

  std::optional<size_t> negatives_;  // their number, once `by_label_` has been made; 0 if the labels do not suit
  DeviceArray<uint32_t> by_label_;   // the negative rows, and then the positive ones
  DeviceArray<uint64_t> sorting_;
  DeviceArray<uint8_t> sort_scratch_;
  PinnedArray<double> quantiles_;
};

}  // namespace histboost::gpu
