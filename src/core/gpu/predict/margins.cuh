#pragma once

#include "core/backend/backend.h"
#include "core/gpu/device_matrix.cuh"
#include "core/gpu/labelled_rows.cuh"
#include "core/gpu/predict/predictor.cuh"

namespace histboost::gpu {

// Keeps a matrix's margins on the GPU, and up to date.
class GpuMargins final : public Margins {
 public:
  GpuMargins(Device& device, const BinnedMatrix& matrix, Span<double> values, bool with_tiles)
      : device_(device),
        rows_(matrix.rows()),
        host_values_(values),
        values_(device.upload<double>(values)),
        predictor_(device, matrix.layout()),
        matrix_(device, matrix, with_tiles) {}

  void add(const BinnedForest& forest) override {
    predictor_.assign(forest);
    add_assigned();
  }

  void add_from_device(Span<const TreeRoot> trees, const PackedNode* nodes, const uint32_t* sets) {
    predictor_.borrow(trees, nodes, sets);
    add_assigned();
  }

  void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) override {
    device_.stream.download(leaves, leaves_on_device(tree));
  }

  DeviceRows* with_labels(const RowInfo& info) override {
    if (!labelled_)
      labelled_.emplace(device_, info, values(), [this](const BinnedForest& tree) { return leaves_on_device(tree); });
    return &*labelled_;
  }

  void fetch(size_t first, size_t count) override {
    device_.stream.download(host_values_.subspan(first, count), values_.data() + first);
  }

  void send(size_t first, size_t count) override {
    device_.stream.copy(values_.data() + first, &host_values_[first], count);
  }

  DeviceMatrix& matrix() { return matrix_; }
  const double* values() const { return values_.data(); }

 private:
  void add_assigned() {
    matrix_.for_each_slab(false,
                          [&](size_t, const MatrixView& view) { predictor_.add_to(view, values_.data(), rows_); });
  }

  const int32_t* leaves_on_device(const BinnedForest& tree) {
    int32_t* found = leaves_.reserve(rows_);
    predictor_.assign(tree);
    matrix_.for_each_slab(false, [&](size_t, const MatrixView& view) { predictor_.find_leaves(view, found); });
    return found;
  }

  Device& device_;
  size_t rows_;
  Span<double> host_values_;
  DeviceArray<double> values_;
  DeviceArray<int32_t> leaves_;
  Predictor predictor_;
  DeviceMatrix matrix_;
  std::optional<LabelledRows> labelled_;
};

}  // namespace histboost::gpu
