#pragma once

#include <vector>

#include "core/gpu/histogram/builder.cuh"
#include "core/gpu/predict/margins.cuh"
#include "core/gpu/split/splitter.cuh"

namespace histboost::gpu {

// The GPU's learner. Rows, gradients and histograms stay on the device. An expansion costs one small copy, five or six
// launches and one wait.
class GpuLearner final : public BinLearner {
 public:
  GpuLearner(Device& device, const BinnedMatrix& matrix, const TrainingTask& task);

  Margins& margins() override { return margins_; }
  void compute_gradients(const Objective& objective, size_t model) override {
    gradients_.compute(objective, model, margins_.values());
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    gradients_.set(first_output, gradients);
  }
  void add(const GrownTree& grown) override { margins_.add(grown.binned); }

  MaxGradient sample_root(size_t output, const RowSample& sample) override;
  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override;
  void start_tree(const SplitParams& params, const FeatureSet& features) override;
  size_t histogram_capacity() const override { return histograms_.size() / layout_.slots() / leaf_size_; }
  void expand(Expansion& expansion, Span<const uint32_t> sets) override;

  void partition_rows(const Expansion& expansion, Span<const uint32_t> sets) override;
  size_t count_rows(int32_t node) override;
  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) override;

 private:
  ExpansionView on_slab(const ExpansionView& whole, size_t slab, const MatrixView& matrix);
  ExpansionView by_sides(ExpansionView view) const;
  void note_children(const Expansion& expansion);
  void describe_nodes(Span<const int32_t> nodes);
  void describe_partitions(const Expansion& expansion, Span<const uint32_t> sets);
  void describe_pairs(const Expansion& expansion);
  ExpansionView send();
  size_t slabs() { return margins_.matrix().slabs(); }

  Device& device_;
  const Layout& layout_;
  size_t leaf_size_;
  RowGradients gradients_;
  Splitter splitter_;
  std::array<DeviceArray<uint32_t>, 2> lists_;
  DeviceArray<FixedPair> histograms_;
  GpuMargins margins_;  // last, since its matrix takes the memory that is left

  SplitParams params_;
  DeviceArray<int32_t> monotone_;
  const FeatureSet* tree_features_ = nullptr;
  std::vector<Segment> segments_;  // by node, and within that by slab

  // The current expansion.
  std::vector<DevicePartition> partitions_;  // by slab, and within that as in the expansion
  std::vector<uint32_t> partition_blocks_;   // by slab
  std::vector<DeviceSiblingPair> pairs_;
  std::vector<GradientSum> totals_;
  std::vector<uint32_t> sets_;
  std::vector<uint32_t> masks_;
  StagedCopy staged_;
  PinnedArray<uint32_t> left_ends_;  // for each of partitions_

  // What comes from other ranks, and what goes to them.
  DeviceArray<uint8_t> sides_;
  PinnedArray<FixedPair> summed_;
};

}  // namespace histboost::gpu
